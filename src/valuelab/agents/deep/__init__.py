"""DQN: its update, replay and networks."""
