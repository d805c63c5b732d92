"""Environments written in Python: opening them, hosting them in the compiled loop, and studying them."""
