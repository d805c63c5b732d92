"""Going away: use training.policy."""

from valuelab.training.policy import TRIES
from valuelab.training.policy import LearnedPolicy as QFunction

__all__ = ["TRIES", "QFunction"]
