"""The programs behind `synthdyna`: flags in, one library call, a table out."""
