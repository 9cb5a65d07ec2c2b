"""Statistics, tables and figures, from stored results and other tools' logs."""
