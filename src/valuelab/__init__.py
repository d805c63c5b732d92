"""Train value-based agents in about a second, and know exactly how far from optimal they are."""

import gymnasium

gymnasium.register(
    "Maze-v0",
    entry_point="valuelab.maze.env:MazeEnv",
    vector_entry_point="valuelab.maze.vector_env:MazeVectorEnv",
)
