"""Many runs at once.

A comparison is planned in `plan`, run in `running`, saved as `folder` lays out, and summed up in `summary`.
`compare`, `resume` and `gather` each give a `Comparison`. A `sweep` is made of the same parts.
"""
