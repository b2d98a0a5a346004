"""A player's search options, as typed in `default:ply=3,width=8 3`."""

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
