"""The agent for backgammon: it knows the bear-off table, the cube and the score."""

import numpy as np

from tdplay.core.errors import InputError
from tdplay.core.models import Network
from tdplay.games.backgammon.bearoff import NO_BEAROFFS, WithBearoffs, bearoff_table
from tdplay.games.backgammon.board import Board, chance_of
from tdplay.games.backgammon.cube import OUTCOMES, column_of
from tdplay.games.backgammon.game import Backgammon
from tdplay.games.backgammon.situation import Situation
from tdplay.games.backgammon.stakes import stakes_of
from tdplay.games.backgammon.verdicts import CubeAnalysis, Evaluation, Probabilities, RankedPlay
from tdplay.search import deepening
from tdplay.search.deepening import Decision
from tdplay.search.evaluator import Evaluator
from tdplay.search.stakes import Stakes
from tdplay.search.watch import UNWATCHED, Watch
from tdplay.selfplay.agent import NO_HISTORY, Agent

_WORTH = np.array(Backgammon.worth, np.float32)
_CUBELESS = Situation(cubeless=True)


class BackgammonAgent(Agent):
    """The methods of `Agent` play for money without a cube. These follow their situation."""

    def _evaluator(self, network: Network) -> Evaluator:
        table = bearoff_table() if self.settings.bearoff else NO_BEAROFFS
        return WithBearoffs(super()._evaluator(network), table)

    def _stakes(self) -> Stakes:
        return stakes_of(_CUBELESS)

    def plays(
        self, situation: Situation, include: Board | None = None, watch: Watch = UNWATCHED
    ) -> list[RankedPlay]:
        """Every legal play, best first. The one that leads to `include` is searched in full."""
        decision, wanted = self._decision(situation), []
        if include:
            wanted = np.flatnonzero((decision.after == include.position()).all(axis=1)).tolist()
        return _plays(decision, decision.rank(self.plan, watch, wanted))

    def best_play(self, situation: Situation, watch: Watch = UNWATCHED) -> RankedPlay:
        """Quicker than `plays`: it stops looking once only one play is left."""
        decision = self._decision(situation)
        return _plays(decision, [decision.choose(self.plan, watch)])[0]

    def cube(self, situation: Situation, watch: Watch = UNWATCHED) -> CubeAnalysis:
        """Before the roll: the situation's dice, and any double already offered, are ignored."""
        row, plies = deepening.estimate(
            self.crew, stakes_of(situation), self.plan, situation.position(), NO_HISTORY, watch
        )
        available = situation.may_double
        kept, taken = float(row[OUTCOMES]), float(row[column_of(int(available), holder=1)])
        return CubeAnalysis(Probabilities.of(row), kept, taken, 1.0, plies, available)

    def evaluate(self, situation: Situation, watch: Watch = UNWATCHED) -> Evaluation:
        analysis = self.cube(situation, watch)
        return Evaluation(analysis.probabilities, analysis.equity, analysis.plies)

    def luck(self, situation: Situation, plies: int = 1) -> float:
        """The equity after the best play of the dice, less its mean over all rolls."""
        probabilities, equities = self.chance_equities(
            situation.position(), stakes_of(situation), plies
        )
        return float(equities[_chance(situation)] - probabilities @ equities)

    def _decision(self, situation: Situation) -> Decision:
        position, chance = situation.position(), _chance(situation)
        decision = Decision(self.crew, stakes_of(situation), position, chance, NO_HISTORY)
        # Plays tie when the opponent can cash after each of them, or when the game is decided.
        cubeless, borne_off = decision.rows[:, :OUTCOMES] @ _WORTH, decision.after[:, 2] & 15
        decision.order = np.lexsort((-borne_off, -cubeless, -decision.equities)).tolist()
        return decision


def _chance(situation: Situation) -> int:
    if situation.dice is None:
        raise InputError("the dice have not been rolled")
    if situation.opening and situation.dice[0] == situation.dice[1]:
        raise InputError("the opening roll is never a double")
    if situation.board.is_finished():
        situation.checked()
    return chance_of(situation.dice)


def _plays(decision: Decision, indices: list[int]) -> list[RankedPlay]:
    rows, moves = decision.rows[indices], decision.moves[indices].tolist()
    boards, plies = map(Board.of, decision.after[indices]), [decision.plies[i] for i in indices]
    chances, equities = Probabilities.of_each(rows), rows[:, OUTCOMES].tolist()
    return list(map(RankedPlay, boards, moves, chances, equities, plies))
