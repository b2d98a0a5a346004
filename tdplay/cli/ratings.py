"""Ratings as tables in the terminal, or as JSON."""

import textwrap

from tdplay.cli.output import aligned, print_json, printable, say
from tdplay.selfplay.ratings.elo import Ratings
from tdplay.selfplay.ratings.tables import TEXT_COLUMNS, cross_table, summary_table

CROSS_TABLE_PLAYERS = 16


def show_ratings(ratings: Ratings, as_json: bool) -> None:
    if as_json:
        print_json(ratings.record())
        return
    say(*aligned(summary_table(ratings), TEXT_COLUMNS), "")
    if len(ratings.players) <= CROSS_TABLE_PLAYERS:
        say(*aligned(cross_table(ratings), TEXT_COLUMNS), "")
    say(textwrap.fill(printable(" ".join(ratings.notes())), 80))
