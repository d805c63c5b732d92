"""Environments written in Python. Each part imports only those above it.

hosting/     runs one: builds and copies it, adapts its API, and steps it from the compiled loop
exploring/   walks through it, and records what happens
inference/   makes ranges, a model, a goal and a grid of those records
faults/      finds what is wrong with it
study.py     does the exploring, and decides whether a model can be trusted
sourced.py   what both tasks share: a layout for each seed, and a fingerprint
task.py      the task made of all this, which explores only when it must
toy_text.py  the task for Gymnasium's environments that publish their model
blackjack.py the task for Blackjack, whose model follows from its rules
own_table.py the task for a user's own table P, once steps have confirmed it
compiled.py  the tasks for the classics' twins, and for a `vl.Env`
resolve.py   chooses the kind of task
"""
