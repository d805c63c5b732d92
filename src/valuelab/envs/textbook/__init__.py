"""The environments of Sutton and Barto's Reinforcement Learning: An Introduction (second edition)."""
