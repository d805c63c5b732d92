"""Sweeps: a grid or a search over agent settings and maze rules, described in docs/sweeps.md.

The `file` becomes a `design`, which gives the jobs. The `runner` has them trained and fills the `table` of
results, from which the `standings` and the `outcome` are read.
"""
