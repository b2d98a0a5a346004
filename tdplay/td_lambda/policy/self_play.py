"""Self-play for a policy net, with one move of look-ahead in place of a search.

At each turn a few moves are drawn from the policy, and the net values the positions they lead to.
The improved policy over them is  π'(a) ∝ π(a)^TRUST * exp(points(a) / temperature),  which is the
best trade of points against entropy and distance from π. A move is played from it, and the
ownership target is the λ-return with the luck of that draw taken out:

    G[t] = E_π'[V(s')] + λ * (G[t + 1] - V(s[t + 1])),  each as the mover at t sees it.

In a game of chance the policy is given before chance acts, and then limited to the legal moves.

For a policy gradient only the first move drawn is valued, and played. The rest show what was legal.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from tdplay.core.jit.compiler import kernel
from tdplay.core.randomness import outcome_at
from tdplay.core.returns import lambda_returns
from tdplay.games import steps
from tdplay.games.optional import slot_of
from tdplay.games.protocol import Game, has_occurred, turn_passes
from tdplay.games.steps import MoveBuffer
from tdplay.search.policy_net import PolicyNet, slots_of
from tdplay.td_lambda.settings import PolicySettings

HORIZON = 32  # turns of every game between updates
TRUST = 0.5
GREED = 2.0  # moves are played from π' to this power
# Points for a pass on a settled board, or a finished game would drift on; and on an open one, or
# a young net, to which all moves look alike, would learn to pass at once.
PASS_BONUS, OPEN_PASS_BONUS = 0.25, -0.75
OPENING_EPSILON = 0.5  # divided by the turn's number, and added to ε
SETTLED, LEAVE_SETTLED = 0.97, 0.1  # past this mean |ownership|, a game ends this often a turn
NO_MOVE = -1


class PolicyGames(NamedTuple):
    """The games in play."""

    positions: np.ndarray  # (games, width)
    logits: np.ndarray  # (games, slots): the policy there
    turns: np.ndarray  # (games,)
    history: np.ndarray  # (games, max_turns + 1): the key of the position before each turn


class Targets(NamedTuple):
    """What is learnt from some turns. Each field's leading axes are the same."""

    position: np.ndarray
    moves: np.ndarray  # (..., candidates): the policy's slots, padded with NO_MOVE
    policy: np.ndarray  # (..., candidates): π'
    ownership: np.ndarray  # (..., points)


class _Candidates(NamedTuple):
    """The moves that each game compares. Each field begins with (games, candidates)."""

    slots: np.ndarray  # padded with NO_MOVE
    after: np.ndarray  # (games, candidates, width)
    signs: np.ndarray  # float32: -1 where the move passes the turn


class _Draws(NamedTuple):
    """A turn's random numbers."""

    scores: np.ndarray  # (games, slots): the policy's logits under Gumbel noise
    wild_cards: np.ndarray  # (games,): if 0 or more, the move at this fraction of the list is first
    rolls: np.ndarray  # (games,): fractions, for `outcome_at`


def new_games(game: Game, count: int) -> PolicyGames:
    return PolicyGames(
        np.tile(steps.start(game), (count, 1)),
        np.zeros((count, slots_of(game)), np.float32),
        np.zeros(count, np.int64),
        np.zeros((count, game.spec.max_turns + 1), np.int64),
    )


class SelfPlay:
    """One thread's share of the games, which it changes in place."""

    def __init__(self, net: PolicyNet, settings: PolicySettings, games: PolicyGames) -> None:
        self.net, self.game, self.settings, self.games = net, net.game, settings, games
        self.start = steps.start(self.game)
        self.buffers = steps.move_buffer(self.game), steps.move_buffer(self.game)

    def play(self, generator: np.random.Generator, turns: int = HORIZON) -> tuple[Targets, int]:
        """Play on in every game. Gives (turns * games, ...) targets, and how many games ended."""
        rows, reached, factors, ended = zip(
            *(self._turn(generator) for _ in range(turns)), strict=True
        )
        targets = Targets(*map(np.stack, zip(*rows, strict=True)))
        returns = lambda_returns(targets.ownership, np.stack(reached), np.stack(factors)[..., None])
        targets = targets._replace(ownership=returns.clip(-1, 1))
        return Targets(*(column.reshape(-1, column.shape[-1]) for column in targets)), sum(ended)

    def _candidates(self, generator: np.random.Generator) -> tuple[_Candidates, np.ndarray]:
        """Also whether each game is to explore."""
        games, count = self.games, len(self.games.turns)
        epsilon = self.settings.epsilon + OPENING_EPSILON / (1 + games.turns) ** 1.5
        explores = generator.random(count) < epsilon
        draws = _Draws(
            # The best few under Gumbel noise are a draw without replacement.
            games.logits + generator.gumbel(size=games.logits.shape),
            np.where(explores, generator.random(count), -1),
            generator.random(count) if self.game.spec.max_chances > 1 else np.zeros(count),
        )
        shape = count, self.settings.candidates
        after = np.tile(self.start, (*shape, 1))
        found = _Candidates(np.full(shape, NO_MOVE), after, np.ones(shape, np.float32))
        _best_moves(self.game, games, draws, *self.buffers, found)
        return found, explores

    def _turn(self, generator: np.random.Generator) -> tuple[Targets, np.ndarray, np.ndarray, int]:
        """One move in every game. Gives the targets at λ = 0; the ownership that was reached, for
        the next player; the factor by which that player's error is carried back; and games ended.
        """
        games, settings = self.games, self.settings
        drawn, explores = self._candidates(generator)
        valued = 1 if settings.policy_step == "gradient" else settings.candidates
        moves, after, signs = (np.ascontiguousarray(column[:, :valued]) for column in drawn)
        batch = after.reshape(moves.size, -1)
        seen = self.net.predict(batch, self.net.random_orders(moves.size, generator))
        ownership = signs[..., None] * seen.ownership.reshape(*moves.shape, -1)
        passes = self.net.has_ownership & (moves == games.logits.shape[1] - 1)
        points, decided = ownership.sum(-1), np.abs(ownership[passes]).mean(-1)
        points[passes] += OPEN_PASS_BONUS + (PASS_BONUS - OPEN_PASS_BONUS) * decided
        improved = (
            TRUST * np.take_along_axis(games.logits, moves, 1) + points / settings.temperature
        )
        improved[moves == NO_MOVE] = -np.inf
        playing = softmax(GREED * improved, 1).astype(np.float32)
        expected = (playing[:, None] @ ownership)[:, 0]
        policy = np.zeros(drawn.slots.shape)
        policy[:, :valued] = softmax(improved, 1)
        policy[explores & (valued == 1)] = 0  # the policy did not choose that move
        targets = Targets(games.positions.copy(), drawn.slots, policy, expected)

        chosen = (GREED * improved + generator.gumbel(size=moves.shape)).argmax(1)
        rows = np.arange(len(moves)) * valued + np.where(explores, 0, chosen)
        reached = seen.ownership[rows]
        games.positions[:], games.logits[:] = batch[rows], seen.logits[rows]
        games.turns[:] += 1
        settled = (np.abs(reached).mean(1) > SETTLED) & (
            generator.random(len(rows)) < LEAVE_SETTLED
        )
        ended = (seen.spread[rows] == 0) | settled | (games.turns >= self.game.spec.max_turns)
        games.positions[ended], games.logits[ended], games.turns[ended] = self.start, 0, 0
        lambda_ = np.float32(settings.lambda_) * ~(ended | explores)
        return targets, reached, lambda_ * signs.ravel()[rows], int(ended.sum())


@kernel
def _best_moves(
    game: Game,
    games: PolicyGames,
    draws: _Draws,
    listed: MoveBuffer,
    scratch: MoveBuffer,
    out: _Candidates,
) -> None:
    """Write each game's highest-scoring moves that repeat no position, best first."""
    moves, slots = listed.moves, draws.scores.shape[1]
    for row in range(len(out.slots)):
        position, history = games.positions[row], games.history[row, : games.turns[row] + 1]
        history[-1] = game.history_key(position)
        outcomes = game.chances(position, listed.probabilities)
        chance = outcome_at(draws.rolls[row], listed.probabilities, outcomes)
        left, found = game.promising_moves(position, chance, listed), 0
        while left > 0 and found < out.slots.shape[1]:
            best, highest = 0, -np.inf
            for i in range(left):
                score = draws.scores[row, slot_of(game, position, moves[i], slots)]
                best, highest = (i, score) if score > highest else (best, highest)
            if found == 0 and draws.wild_cards[row] >= 0:
                best = int(draws.wild_cards[row] * left)
            move, after = moves[best], out.after[row, found]
            left -= 1
            moves[best] = moves[left]
            game.apply_move(position, chance, move, scratch, after)
            # If every move repeats a position, the last has to do.
            if left == found == 0 or not has_occurred(game.history_key(after), history):
                out.slots[row, found] = slot_of(game, position, move, slots)
                out.signs[row, found] = -1 if turn_passes(game, after) else 1
                found += 1
