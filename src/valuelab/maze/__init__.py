"""The maze: its layout and rules, files, dynamics, Gymnasium environment and game view."""
