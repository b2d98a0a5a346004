"""DQN on the Arcade Learning Environment. Importing this loads neither torch nor the emulator."""

from tdplay.gpu_dqn_atari.evaluation import evaluate
from tdplay.gpu_dqn_atari.recording import watch
from tdplay.gpu_dqn_atari.reports import report
from tdplay.gpu_dqn_atari.training import resume, train

__all__ = ["evaluate", "report", "resume", "train", "watch"]
