"""Many runs at once.

`train`, `compare`, `sweep` and `record_episodes` each make a list of `jobs`, which a pool from `running`
works through. The `runner` gives an experiment its `folder`, with one manifest of what was asked for and
one `log` of the runs that have ended, and `resume` carries on from those. `summary` turns results into
statistics and sentences.
"""
