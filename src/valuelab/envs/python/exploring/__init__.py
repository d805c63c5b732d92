"""Walking through a Python environment, and recording what happens."""
