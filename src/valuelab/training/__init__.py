"""The training loop, a run, and its folder on disk."""
