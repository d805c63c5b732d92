"""Finding what is wrong with a Python environment, for `valuelab check`."""
