"""Grading where the model is only inferred, and so is tested on every policy that is played."""
