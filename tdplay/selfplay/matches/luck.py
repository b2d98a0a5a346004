"""Luck: how much better the best move was with the roll that came than with an average roll.

Before each roll its luck has a mean of 0, whatever the judge. So a result less its luck is
unbiased, and the better the judge, the less it varies.
"""

import numpy as np

from tdplay.core.compiler import kernel
from tdplay.search.greedy import choose
from tdplay.selfplay.matches.game_loop import Chooser, Table

_SETTLED = 0.999  # once an outcome is this likely, the luck that is left is not worth judging


@kernel
def add_luck(judge: Chooser, table: Table, rolls: int, luck: np.ndarray) -> None:
    """Add what the first `rolls` rolls gave the beginner, as a change in each outcome's chance."""
    game, greedy = judge
    probabilities, values, outcomes = table.options.probabilities, greedy.best.values, len(luck)
    for turn in range(rolls):
        count = game.chances(table.positions[turn], probabilities)
        if count == 1:
            continue
        choose(game, greedy, table.positions[turn], 0, count)
        settled = False
        for outcome in range(outcomes):
            mean = 0.0
            for chance in range(count):
                mean += probabilities[chance] * values[chance, outcome]
            seen_as = outcomes - 1 - outcome if table.seats[turn] else outcome
            luck[seen_as] += values[table.rolls[turn], outcome] - mean
            settled |= mean > _SETTLED
        if settled:
            return
