"""Training many runs side by side."""
