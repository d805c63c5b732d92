"""The public names, which `valuelab` offers as its own."""

from valuelab.agents.base import Agent as PolicyAgent
from valuelab.agents.deep.dqn import DQN
from valuelab.agents.linear.q_learning import LinearQLearning
from valuelab.agents.linear.sarsa import LinearSarsa
from valuelab.agents.planning import PolicyIteration, ValueIteration
from valuelab.agents.tabular.double_q_learning import DoubleQLearning
from valuelab.agents.tabular.dyna_q import DynaQ
from valuelab.agents.tabular.expected_sarsa import ExpectedSarsa
from valuelab.agents.tabular.monte_carlo import MonteCarlo
from valuelab.agents.tabular.n_step_sarsa import NStepSarsa
from valuelab.agents.tabular.prioritised_sweeping import PrioritisedSweeping
from valuelab.agents.tabular.q_lambda import QLambda
from valuelab.agents.tabular.q_learning import QLearning
from valuelab.agents.tabular.sarsa import Sarsa
from valuelab.agents.tabular.sarsa_lambda import SarsaLambda
from valuelab.agents.value_based import ValueAgent as Agent
from valuelab.envs.compiled.env import Env
from valuelab.envs.crash import EnvCrashed
from valuelab.envs.matrix_task import MDP
from valuelab.envs.resolve import check
from valuelab.errors import ValuelabError
from valuelab.experiments.compare import compare, train
from valuelab.experiments.comparison import Comparison
from valuelab.experiments.episodes import Episodes, record_episodes
from valuelab.experiments.gather import gather
from valuelab.experiments.plan_experiment import Interrupted
from valuelab.experiments.resume import resume
from valuelab.experiments.sweep.experiment import sweep
from valuelab.experiments.sweep.outcome import Sweep
from valuelab.grading.solving import solve
from valuelab.jit import compiled
from valuelab.maze.files import load_maze
from valuelab.maze.layout import Maze
from valuelab.mdp.grade import Grade
from valuelab.policies.review import Review, grade, review
from valuelab.policies.values import Values, evaluate
from valuelab.settings import setting
from valuelab.training.diagnosis import diagnose
from valuelab.training.loading import load
from valuelab.training.run import Run
from valuelab.training.trainer import Diverged

__all__ = [
    "DQN",
    "MDP",
    "Agent",
    "Comparison",
    "Diverged",
    "DoubleQLearning",
    "DynaQ",
    "Env",
    "EnvCrashed",
    "Episodes",
    "ExpectedSarsa",
    "Grade",
    "Interrupted",
    "LinearQLearning",
    "LinearSarsa",
    "Maze",
    "MonteCarlo",
    "NStepSarsa",
    "PolicyAgent",
    "PolicyIteration",
    "PrioritisedSweeping",
    "QLambda",
    "QLearning",
    "Review",
    "Run",
    "Sarsa",
    "SarsaLambda",
    "Sweep",
    "ValueIteration",
    "ValuelabError",
    "Values",
    "check",
    "compare",
    "compiled",
    "diagnose",
    "evaluate",
    "gather",
    "grade",
    "load",
    "load_maze",
    "record_episodes",
    "resume",
    "review",
    "setting",
    "solve",
    "sweep",
    "train",
]
