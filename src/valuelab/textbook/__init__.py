"""Seven results from Sutton and Barto's Reinforcement Learning: An Introduction (second edition).

Each experiment is one file that uses only the public API, so it can be copied out and changed.
"""
