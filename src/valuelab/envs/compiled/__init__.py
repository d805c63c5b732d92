"""Environments written as a `vl.Env`, the user's and the classics. Each part imports only those above it.

rng.py        the `rng` that their methods are given
numbers.py    states, observations and actions as runs of floats, and back
env.py        `vl.Env` itself, which is also a Gymnasium environment
classics.py   twins of Gymnasium's classic control tasks
simulator.py  steps one in the training loop
linked.py     compiles a user's apart from that loop, which then stays cached
listed.py     the exact model of one that lists its outcomes

Their tasks are in envs/python/compiled.py.
"""
