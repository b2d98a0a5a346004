"""A world's hints, as a table."""

from tdplay.cli.output import say
from tdplay.selfplay.worlds import WorldHint


def show_hint(hint: WorldHint, top: int) -> None:
    say(*(f"{action.play:16}{action.equity:+12.4f}" for action in hint.plays[:top]))
