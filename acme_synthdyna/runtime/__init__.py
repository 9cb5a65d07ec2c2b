"""How programs are made fast, random streams, and the care of processes."""
