"""The `valuelab` command."""
