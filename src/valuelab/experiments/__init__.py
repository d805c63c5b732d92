"""Many runs at once.

`compare`, `train`, `sweep` and `record_episodes` each make a list of jobs, which a pool from `running`
works through. A `folder` has one manifest of what was asked for and one `log` of the runs that have ended,
and `resume` does the rest. `summary` turns results into statistics and sentences.
"""
