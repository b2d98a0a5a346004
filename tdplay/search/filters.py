"""From a player's options to the filters at each level of its search."""

from tdplay.games.protocol import Game
from tdplay.search.deepening import Plan
from tdplay.search.settings import MAX_PLIES, SearchSettings
from tdplay.search.tree import KEEP_ALL, Filter, Sieve

_ROOT = (Filter(8, 0.12), Filter(4, 0.05), Filter(3, 0.03))  # after 1-ply, 2-ply, 3-ply and on
_INNER = Filter(1, 0.03)
_PRUNED_AT_FRONTIER = Filter(4, 0.08)
_PRUNED_INSIDE = Filter(6, 0.12)  # these nodes are few, so can afford more


def plan_for(game: Game, settings: SearchSettings, usual_plies: int) -> Plan:
    defaults = _ROOT if _is_selective(game, settings) else (KEEP_ALL,)
    widths = settings.width or [default.width for default in defaults]
    margins = settings.margin or [default.margin for default in defaults]
    filters = [
        Filter(widths[min(level, len(widths) - 1)], margins[min(level, len(margins) - 1)])
        for level in range(max(len(widths), len(margins)))
    ]
    plies = settings.ply or (MAX_PLIES if settings.time else usual_plies)
    return Plan(plies, settings.time, filters)


def sieves_for(game: Game, settings: SearchSettings, has_pruner: bool) -> tuple[Sieve, Sieve]:
    """For the frontier, and for the interior."""

    def chosen(default: Filter, width: int | None, margin: float | None) -> Filter:
        default = default if _is_selective(game, settings) else KEEP_ALL
        width = min(width or default.width, KEEP_ALL.width)
        return Filter(width, default.margin if margin is None else margin)

    inner = chosen(_INNER, settings.inner_width, settings.inner_margin)
    frontier, interior = (
        chosen(default, settings.prune_width, settings.prune_margin) if has_pruner else KEEP_ALL
        for default in (_PRUNED_AT_FRONTIER, _PRUNED_INSIDE)
    )
    return Sieve(frontier, inner), Sieve(interior, inner)


def _is_selective(game: Game, settings: SearchSettings) -> bool:
    """Without chance, alpha-beta cuts off safely; a lone player's returns have no known scale."""
    return settings.filters and game.players == 2 and game.spec.max_chances > 1
