"""The public names, which `valuelab` offers as its own."""

from valuelab.agents.base import Agent
from valuelab.agents.deep.dqn import DQN
from valuelab.agents.tabular.q_learning import QLearning
from valuelab.envs.optimum import solve
from valuelab.errors import ValuelabError
from valuelab.experiments.compare import Interrupted, compare, train
from valuelab.experiments.comparison import Comparison
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze
from valuelab.mdp.grade import Grade
from valuelab.training.folder import load
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

__all__ = [
    "DQN",
    "Agent",
    "Comparison",
    "Diverged",
    "Grade",
    "Interrupted",
    "Maze",
    "QLearning",
    "Run",
    "ValuelabError",
    "compare",
    "load",
    "load_maze",
    "solve",
    "train",
]
