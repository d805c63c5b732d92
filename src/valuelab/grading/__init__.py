"""Grading any policy on any task. `grade.py` is the way in.

policy.py    what is graded
episodes.py  playing for long enough, and the figures of those episodes
inferred/    where the model is only inferred: playing it, testing it, and estimating its optimum
optimum.py   the best that can be done, and how a played policy stands beside it
solving.py   `solve`
"""
