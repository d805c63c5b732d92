"""Sweeps: a grid or a search over agent settings and maze rules, described in docs/sweeps.md.

The `file` becomes a `design`, which gives the `jobs` of an `experiment`. They fill the `table` of results,
from which the `outcome` is read.
"""
