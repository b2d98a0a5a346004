"""Any game's hints, as a table."""

from tdplay.cli.output import left_out, say
from tdplay.selfplay.game_hints import GameHint


def show_hint(hint: GameHint, top: int) -> None:
    if not hint.plays:
        return say(
            f"{hint.position}: equity {hint.equity:+.3f} ({hint.plies}-ply) before chance acts.",
            "With --dice OUTCOME its moves are ranked.",
        )
    rows = [
        f"{rank:2}  {play.play:16}{play.plies:3} {play.equity:+9.3f}"
        for rank, play in enumerate(hint.plays[:top], 1)
    ]
    return say(f"    {'Move':16}Ply    Equity", *rows, *left_out(len(hint.plays) - top))
