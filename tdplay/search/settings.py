"""The options of a search, as typed in `default:ply=3,width=8 3`, and those of a rollout."""

import dataclasses

from tdplay.core.settings import Settings, setting

MAX_PLIES = 64


@dataclasses.dataclass(frozen=True)
class SearchSettings(Settings):
    """A filter left at None has its default in two-player games of chance, and is off in others."""

    ply: int | None = setting(None, "How deep to look; 1 is the raw net.", low=1, high=MAX_PLIES)
    time: float | None = setting(None, "Seconds for a decision.", low=0.001)
    width: tuple[int, ...] | None = setting(None, "Moves kept after 1-ply, 2-ply...", low=1)
    margin: tuple[float, ...] | None = setting(None, "How far behind the best those may be.")
    inner_width: int | None = setting(None, "Moves searched on at an inner node.", low=1)
    inner_margin: float | None = setting(None, "How far behind the best those may be.")
    prune_width: int | None = setting(None, "Moves that the pruning net passes on.", low=1)
    prune_margin: float | None = setting(None, "How far behind its best those may be.")
    filters: bool = setting(True, "With false, filters that are not given are off.")
    bearoff: bool = setting(True, "Whether backgammon uses the exact bear-off table.")


@dataclasses.dataclass(frozen=True)
class RolloutSettings(Settings):
    trials: int = setting(36**2, "Games from each play. Default: 1,296.", low=2, high=1e9)
    truncate: int | None = setting(None, "End each trial after this many turns.", low=1, high=1e6)
    error: float = setting(0.0, "Stop once every standard error is this small.")
    drop: bool = setting(True, "Stop rolling out hopeless plays. Default: yes.")
    luck: bool = setting(True, "Subtract each roll's luck. Default: yes.")
