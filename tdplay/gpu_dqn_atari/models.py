"""The DQN module's agents in core's model file."""

from pathlib import Path

import numpy as np

from tdplay.core import gym
from tdplay.core.errors import InputError
from tdplay.core.nets.models import (
    MODEL_FILE,
    SHIPPED_MODELS,
    Model,
    Network,
    NetworkSpec,
    load_model,
)
from tdplay.gpu_dqn_atari.emulators import SIDE, plain_name

GAME_PREFIX = "atari:"
DEFAULT_MODEL = "pong"


def stored_name(game: str) -> str:
    return game if game.startswith(gym.PREFIX) else GAME_PREFIX + game


def atari_model(game: str, features: str, main: Network, baseline: np.ndarray | None) -> Model:
    """A background or a vector's bounds are stored as the biases of a network without inputs."""
    networks = {"main": main}
    if baseline is not None:
        no_weights = np.zeros((baseline.size, 0), baseline.dtype)
        weights = {"dense.0.weight": no_weights, "dense.0.bias": baseline.ravel()}
        role = "background" if baseline.dtype == np.uint8 else "bounds"
        networks[role] = Network(NetworkSpec((0,), (), baseline.size), weights)
    return Model(stored_name(game), features, networks)


def stored_baseline(model: Model) -> np.ndarray | None:
    for role, rows in (("background", SIDE), ("bounds", 2)):
        if role in model.networks:
            return model.networks[role].weights["dense.0.bias"].reshape(rows, -1)
    return None


def is_run(source: Path | str) -> bool:
    """Whether `source` is a folder with a model, and not one that is merely named like a model."""
    return (Path(source) / MODEL_FILE).is_file()


def load_atari_model(source: Path | str) -> Model:
    """The model of a run folder or file, or else the shipped one for a game or for `default`."""
    if not (is_run(source) or Path(source).is_file()):
        files = sorted(SHIPPED_MODELS.glob("atari-*.safetensors"))
        shipped = {file.stem.removeprefix("atari-"): file for file in files}
        named = {plain_name(game): file for game, file in shipped.items()}
        named["default"] = shipped[DEFAULT_MODEL]
        if file := named.get(plain_name(Path(source).as_posix())):
            source = file
        elif not Path(source).exists():
            raise InputError(
                f"{source} is no run folder, model file or shipped model "
                f"(default, {', '.join(shipped)})"
            )
    model = load_model(source)
    if not (model.game.startswith(GAME_PREFIX) or "frames" in model.training):
        raise InputError(f"{source} plays {model.game}, not an Atari game")
    return model
