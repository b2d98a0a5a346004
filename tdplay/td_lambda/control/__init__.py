"""Q-learning, Sarsa and TD on a world, with traces and replay."""

from tdplay.td_lambda.control.learner import Learner

__all__ = ["Learner"]
