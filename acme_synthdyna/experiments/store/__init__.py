"""Folders of results, and the record of the code that made them."""
