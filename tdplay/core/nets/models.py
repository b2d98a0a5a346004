"""The one network spec and model file, for board games and Atari alike. No torch is needed here."""

import dataclasses
import hashlib
import itertools
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from tdplay.core.errors import InputError
from tdplay.core.files import Format, Tensors, read_tensors, write_tensors

MODEL_FORMAT = Format("model", 2)
MODEL_FILE = "model.safetensors"
SHIPPED_MODELS = Path(__file__).parents[2] / "models"
# "squared" is a squared ReLU, after which the layer is divided by its root mean square.
Activation = Literal["relu", "sigmoid", "squared"]
ACTIVATIONS = get_args(Activation)
NORM_FLOOR = 1e-4  # added to that mean square, so that a silent layer is not divided by 0
_FOLDERS = re.compile(r"(?:^|(?<=:))(?:[A-Za-z]:)?[/\\](?:.*[/\\])?", re.DOTALL)


@dataclass(frozen=True)
class Convolution:
    channels: int
    size: int
    stride: int = 1
    padding: int = 0


@dataclass(frozen=True)
class NetworkSpec:
    """Optional convolutions, then dense hidden layers, then `outputs` linear units.

    `inputs` is (features,) or (channels, height, width). If `residual`, the convolutions after the
    first come in pairs, each with a skip around it. With `point_outputs`, every point has that many
    linear units and the dense layers read the mean over points, so the net fits any board. With
    `pooling`, the first convolution of each pair adds a linear function of its input's mean over
    points, so that every point learns at once of the whole board (Wu, 2019). With `layer_norm`,
    a Q-network's dense hidden layers standardise their sums before the activation.

    A policy net without planes has `moves` outputs for its moves, before the others.
    A script's own torch module has its class's name as `module`, and layers that only it knows.
    """

    inputs: tuple[int, ...]
    hidden: tuple[int, ...]
    outputs: int
    activation: Activation = "relu"
    convolutions: tuple[Convolution, ...] = ()
    residual: bool = False
    point_outputs: int = 0
    module: str = ""
    moves: int = 0
    pooling: bool = False
    layer_norm: bool = False

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "NetworkSpec":
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in record.items()
        }
        fields["convolutions"] = tuple(Convolution(**layer) for layer in record["convolutions"])
        if record["activation"] not in ACTIVATIONS:
            raise ValueError("its activation is unknown")
        return cls(**fields)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every weight's name and shape, as torch has them: a matrix is (outputs, inputs)."""
        shapes: dict[str, tuple[int, ...]] = {}
        channels, *sides = self.inputs
        for i, layer in enumerate(self.convolutions):
            shapes[f"convolutions.{i}.weight"] = (layer.channels, channels, layer.size, layer.size)
            shapes[f"convolutions.{i}.bias"] = (layer.channels,)
            channels = layer.channels
            sides = [(side + 2 * layer.padding - layer.size) // layer.stride + 1 for side in sides]
        for i in range(len(self.convolutions) // 2 * self.pooling):
            shapes[f"pooling.{i}.weight"] = (channels, channels)
        if self.point_outputs:
            shapes["points.weight"] = (self.point_outputs, channels)
            shapes["points.bias"] = (self.point_outputs,)
            sides = []
        widths = (channels * int(np.prod(sides)), *self.hidden, self.outputs)
        for i, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
            shapes[f"dense.{i}.weight"] = (outputs, inputs)
            shapes[f"dense.{i}.bias"] = (outputs,)
        return shapes


@dataclass(frozen=True, eq=False)
class Network:
    spec: NetworkSpec
    weights: Tensors

    def dense_layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each dense layer's matrix and bias, the output layer last."""
        layers = range(len(self.spec.hidden) + 1)
        return [
            (self.weights[f"dense.{i}.weight"], self.weights[f"dense.{i}.bias"]) for i in layers
        ]


@dataclass(frozen=True, eq=False)
class Model:
    """Trained networks, by role: "main", and for some models a small "pruner" of candidates."""

    game: str
    features: str
    networks: dict[str, Network]
    plies: int = 1  # how deep it searches unless told otherwise
    training: dict[str, Any] = field(default_factory=dict)
    simulations: int = 0  # if not 0, it plays by a tree search of that many instead

    def tensors(self) -> Tensors:
        return {
            f"{role}.{name}": weight
            for role, network in self.networks.items()
            for name, weight in network.weights.items()
        }

    def digest(self) -> str:
        """A hash of the weights alone."""
        content = b"".join(weight.tobytes() for _, weight in sorted(self.tensors().items()))
        return hashlib.sha256(content).hexdigest()

    def stages(self) -> list[dict[str, Any]]:
        """The record of each run that led to this model, from the first."""
        own = {name: value for name, value in self.training.items() if name != "earlier"}
        return [*self.training.get("earlier", ()), own]

    @property
    def has_policy(self) -> bool:
        """Whether it is a policy net, which guides a tree search, and not a value net."""
        spec = self.networks["main"].spec
        return bool(spec.point_outputs or spec.moves)

    def is_finite(self) -> bool:
        return all(np.isfinite(weight).all() for weight in self.tensors().values())

    def save(self, path: Path) -> None:
        specs = {role: dataclasses.asdict(net.spec) for role, net in self.networks.items()}
        record = {**vars(self), "networks": specs, "sha256": self.digest()}
        write_tensors(path, MODEL_FORMAT, record, self.tensors())


def shipped_path(game: str) -> Path:
    """The path of a game's shipped model, whether or not it exists."""
    return SHIPPED_MODELS / f"{game}.safetensors"


def load_model(path: Path | str, game: str = "backgammon") -> Model:
    """Read a model file, the latest model of a run folder, or as "default" a game's shipped one."""
    if path == "default" and not (path := shipped_path(game)).is_file():
        raise InputError(f"no model is shipped for {game}: train one, and give its run folder")
    path = Path(path) / MODEL_FILE if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"there is no model at {path}")
    record, tensors = read_tensors(path, MODEL_FORMAT)
    try:
        networks = {}
        for role, stored in record["networks"].items():
            spec = NetworkSpec.from_record(stored)
            own = [name.partition(".")[2] for name in tensors if name.startswith(f"{role}.")]
            names = own if spec.module else spec.shapes()
            weights = {name: tensors[f"{role}.{name}"] for name in names}
            if not spec.module and {name: w.shape for name, w in weights.items()} != spec.shapes():
                raise ValueError("its weights have the wrong shapes")
            networks[role] = Network(spec, weights)
        search = record["plies"], record["training"], int(record.get("simulations", 0))
        model = Model(record["game"], record["features"], networks, *search)
        if not isinstance(model.training.get("earlier", []), list):
            raise ValueError("its earlier stages are no list")
        if model.digest() != record["sha256"] or "main" not in networks:
            raise ValueError("its weights do not match their checksum")
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the model {path} is damaged: {error}") from error
    return model


def without_folders(record: Any) -> Any:
    """With each full path cut to its file's name: models are passed on, and files are moved."""
    if isinstance(record, dict):
        return {key: without_folders(value) for key, value in record.items()}
    return _FOLDERS.sub("", record) if isinstance(record, str) else record
