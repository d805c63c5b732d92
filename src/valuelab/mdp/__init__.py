"""A finite model: solving it, grading a policy on it, and checking it."""
