"""One module for each family of built-in kinds. `builtin.py` says which run on a text, and in what order."""
