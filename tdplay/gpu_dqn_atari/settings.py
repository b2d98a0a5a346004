"""Settings and presets. A frame is one emulator frame; a step is one action, held for several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from tdplay.core.errors import InputError, option
from tdplay.core.runs.settings import RunSettings
from tdplay.core.settings import setting

POOLS = 2  # one pool of emulators runs while the other's actions are chosen
STACK = 4  # screens in a state


@dataclass(frozen=True)
class AtariSettings(RunSettings):
    """What both learners take."""

    unit = "frames"
    free_on_resume = ("threads", "device", "replay")

    protocol: Literal["2013", "2015", "machado", "gym"] = setting("2015", "2013, 2015 or machado.")
    frames: int | None = setting(None, "Stop after this many emulator frames.", low=1)
    device: Literal["cpu", "cuda"] = setting("cpu", "cpu or cuda. Default: cuda if it works here.")
    emulators: int = setting(16, "Games played side by side.", low=1, high=4096)
    alpha: float = setting(2.5e-4, "The learning rate.", high=10)
    anneal: bool = setting(False, "Lower the learning rate to 0 over the run.")
    gamma: float = setting(0.99, "The discount for one step.", high=1)
    epsilon: float = setting(0.1, "The final share of random actions.", high=1)
    epsilon_steps: int = setting(1_000_000, "Steps over which that share falls from 1.", low=1)

    def epsilon_at(self, steps: int) -> float:
        return self.epsilon + (1 - self.epsilon) * max(0.0, 1 - steps / self.epsilon_steps)

    def alpha_at(self, progress: float) -> float:
        return self.alpha * (1 - progress if self.anneal else 1)


@dataclass(frozen=True)
class DqnSettings(AtariSettings):
    """The defaults are those of the 2015 paper."""

    channels: tuple[int, ...] = setting(
        (32, 64, 64), "Channels of the two or three convolutions.", low=1, high=1024
    )
    layers: Literal["papers", "light"] = setting("papers", "Their sizes: papers or light.")
    hidden: tuple[int, ...] = setting((512,), "Widths of the dense layers.", low=1, high=8192)
    layer_norm: bool = setting(False, "Normalise the dense layers' sums, so that no unit dies.")
    dueling: bool = setting(False, "Learn a state's value and its actions' advantages apart.")
    foreground: bool = setting(False, "Show the net what differs from the game's usual screen.")
    bfloat16: bool = setting(True, "Run hidden layers in bfloat16, if the hardware has it.")
    replay: int = setting(1_000_000, "Steps that replay holds.", low=1)
    warmup: int = setting(50_000, "Steps stored before learning starts.")
    batch: int = setting(32, "Steps in one update.", low=1, high=8192)
    reuse: float = setting(8.0, "Steps learned from for each step played.", low=0.01, high=1024)
    priority: float = setting(0.0, "Replay a step as its error to this power.", high=1)
    correction: float = setting(0.5, "The power β of prioritised replay's weights.", high=1)
    return_steps: int = setting(1, "Rewards in a return before it bootstraps.", low=1, high=100)
    lambda_: float = setting(1.0, "The decay of λ-returns, or of linear's traces.", high=1)
    double: bool = setting(False, "Let the learning net choose the action that a target values.")
    action_gap: float = setting(0.0, "Lower a target by this share of its action's gap.", high=0.99)
    target_steps: int = setting(10_000, "Steps between copies to the target net; 0 for no copy.")
    reward_scale: float = setting(1.0, "Rewards are learnt as this much of themselves.", low=1e-9)
    hold: int = setting(1, "A random action lasts for up to ε times this many steps.", low=1)
    stagger: int = setting(0, "Spread the games out: cut each once, within this many steps.")
    clip_error: bool = setting(True, "Clip the error term to [-1, 1].")
    optimiser: Literal["rmsprop", "adam"] = setting("rmsprop", "rmsprop or adam.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.channels) not in (2, 3):
            raise InputError(f"{option('channels')} takes two or three numbers, such as 32,64,64")
        if self.emulators % POOLS:
            raise InputError(
                f"{option('emulators')} must be even, not {self.emulators}: two pools alternate"
            )
        if self.replay < self.least_replay:
            raise InputError(
                f"{option('replay')} must be {self.least_replay} or more for "
                f"{self.emulators} emulators"
            )

    @property
    def values_afresh(self) -> bool:
        """Whether a net values the state that a return ends in, or replay's value will do."""
        return self.lambda_ == 1 or self.double or self.target_steps > 0

    @property
    def least_replay(self) -> int:
        """Steps that give each emulator a whole stack and a whole return."""
        return (STACK + self.return_steps) * self.emulators


@dataclass(frozen=True)
class LinearSettings(AtariSettings):
    device: Literal["cpu"] = setting("cpu", "The linear learner runs on the CPU.")
    lambda_: float = setting(0.9, "The decay of the linear learner's traces.", high=1)
    offsets: bool = setting(False, "Give it B-PROST: offsets between shades, in space and time.")


class AtariOptions(TypedDict, total=False):
    """The fields of both classes, for editors and type checkers."""

    frames: int | None
    minutes: float | None
    seed: int | None
    threads: int | None
    protocol: str | int | None
    device: Literal["cpu", "cuda"] | None
    emulators: int | None
    alpha: float | None
    anneal: bool | None
    gamma: float | None
    epsilon: float | None
    epsilon_steps: int | None
    lambda_: float | None
    offsets: bool | None
    hold: int | None
    stagger: int | None
    reward_scale: float | None
    channels: Sequence[int] | str | None
    layers: Literal["papers", "light"] | None
    hidden: int | Sequence[int] | str | None
    layer_norm: bool | None
    dueling: bool | None
    foreground: bool | None
    bfloat16: bool | None
    replay: int | None
    warmup: int | None
    batch: int | None
    reuse: float | None
    priority: float | None
    correction: float | None
    return_steps: int | None
    double: bool | None
    action_gap: float | None
    target_steps: int | None
    clip_error: bool | None
    optimiser: Literal["rmsprop", "adam"] | None


PRESETS: dict[str, AtariSettings] = {
    "fast": DqnSettings(
        frames=20_000_000,
        emulators=128,
        alpha=5e-4,
        anneal=True,
        epsilon=0.01,
        epsilon_steps=250_000,
        dueling=True,
        foreground=True,
        warmup=20_000,
        batch=256,
        reuse=4,
        priority=0.5,
        return_steps=5,
        double=True,
        target_steps=8_000,
        optimiser="adam",
    ),
    "dqn-2013": DqnSettings(
        protocol="2013",
        frames=40_000_000,
        channels=(16, 32),
        hidden=(256,),
        reuse=32,
        target_steps=0,
        clip_error=False,
    ),
    "dqn-2015": DqnSettings(frames=200_000_000),
    "linear": LinearSettings(
        frames=1_000_000,
        emulators=8,
        alpha=0.25,
        anneal=True,
        epsilon=0.05,
        epsilon_steps=20_000,
        offsets=True,
    ),
}

# A CPU learns most per minute from a smaller net, and from targets that cost it no pass of the net.
FAST_ON_CPU: dict[str, Any] = {
    "frames": 3_000_000,
    "emulators": 64,
    "alpha": 1e-3,
    "epsilon_steps": 50_000,
    "hold": 100,
    "stagger": 4_000,
    "channels": (16, 32, 32),
    "layers": "light",
    "hidden": (256,),
    "layer_norm": True,
    "replay": 40_000,
    "warmup": 2_000,
    "batch": 128,
    "reuse": 3,
    "priority": 0,
    "return_steps": 12,
    "lambda_": 0.8,
    "double": False,
    "action_gap": 0.6,
    "target_steps": 0,
}


# What stands for these presets in a Gymnasium environment whose observation is a vector.
VECTOR_PRESETS: dict[str, AtariSettings] = {
    "fast": DqnSettings(
        frames=100_000,
        emulators=32,
        alpha=2e-3,
        anneal=True,
        epsilon=0.02,
        epsilon_steps=30_000,
        hold=200,
        hidden=(128, 128),
        dueling=True,
        bfloat16=False,
        replay=200_000,
        warmup=1_000,
        batch=256,
        reuse=8,
        gamma=0.995,
        return_steps=20,
        # A reward at every step adds up to hundreds, which a net is slow to reach and then coarse.
        reward_scale=0.02,
        double=True,
        target_steps=500,
        optimiser="adam",
    ),
    "linear": LinearSettings(
        frames=150_000, emulators=4, alpha=0.5, anneal=True, epsilon=0.0, epsilon_steps=1
    ),
}
