"""TD(λ) self-play, a game at a time, in its two forms.

    online:    z = γλ z + ∇v(s),   w += α (r + γ v(s') - v(s)) z
    game-end:  G = r + γ ((1 - λ) v(s') + λ G'),   w += α (G - v(s)) ∇v(s), last move first

Over a game the two add up to the same change as α tends to 0. s' is the best successor, and a
move that explores cuts the trace.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core import traces
from tdplay.core.compiler import copy_row, inline, kernel, routine
from tdplay.core.randomness import below, draw, uniform
from tdplay.core.traces import Traces
from tdplay.games.protocol import Game, mover_value, turn_passes
from tdplay.search.greedy import Candidates, best_row, new_candidates
from tdplay.td_lambda.online import shallow
from tdplay.td_lambda.online.shallow import ShallowNet


class Rates(NamedTuple):
    alpha: float
    lambda_: float
    epsilon: float


class Episode(NamedTuple):
    """A game in play. Each turn's values are for the player whose turn it is."""

    positions: np.ndarray  # (max_turns + 1, width)
    ahead: np.ndarray  # (max_turns, outcomes): v(s'), which `learn_at_game_end` turns into G
    rewards: np.ndarray  # (max_turns,)
    explored: np.ndarray  # (max_turns,) bool
    probabilities: np.ndarray  # (max_chances,)
    candidates: Candidates
    steps: np.ndarray  # (outcomes,): α times the error
    stream: np.ndarray


def new_episode(game: Game) -> Episode:
    spec, outcomes = game.spec, len(game.worth)
    return Episode(
        np.zeros((spec.max_turns + 1, spec.width), np.int64),
        np.zeros((spec.max_turns, outcomes), np.float32),
        np.zeros(spec.max_turns, np.float32),
        np.zeros(spec.max_turns, np.bool_),
        np.zeros(spec.max_chances),
        new_candidates(game, spec.max_successors),
        np.zeros(outcomes, np.float32),
        np.zeros(1, np.uint64),
    )


@inline
def _play_turn(game: Game, net: ShallowNet, episode: Episode, turn: int, epsilon: float) -> bool:
    """Record one turn; return whether the game goes on."""
    position, stream = episode.positions[turn], episode.stream
    positions, moves, values = episode.candidates
    chance = draw(stream, episode.probabilities, game.chances(position, episode.probabilities))
    count = game.successors(position, chance, positions, moves)
    net.evaluator.evaluate(game, positions[:count], values)
    best = best_row(game, positions, values, 0, count)
    played = below(stream, count) if epsilon and uniform(stream) < epsilon else best
    mover_value(game, positions[best], values[best], episode.ahead[turn])
    episode.rewards[turn], episode.explored[turn] = game.reward(position, chance), played != best
    copy_row(episode.positions[turn + 1], positions[played])
    return game.result(positions[played]) < 0 and turn + 1 < len(episode.ahead)


@inline
def _set_steps(game: Game, net: ShallowNet, episode: Episode, turn: int, alpha: float) -> float:
    """Set the steps toward the turn's target, which replaces `ahead`; return the squared error."""
    target, squared = episode.ahead[turn], 0.0
    for outcome in range(len(game.worth)):
        target[outcome] = episode.rewards[turn] + np.float32(game.discount()) * target[outcome]
        error = target[outcome] - net.value[outcome]
        episode.steps[outcome] = np.float32(alpha) * error
        squared += error * error
    return squared


@routine
def _learn_turn(game: Game, net: ShallowNet, episode: Episode, turn: int, alpha: float) -> float:
    count = shallow.forward(game, net, episode.positions[turn])
    squared = _set_steps(game, net, episode, turn, alpha)
    shallow.descend(game, net, count, episode.steps)
    return squared


@kernel
def learn_at_game_end(
    game: Game, net: ShallowNet, episode: Episode, rates: Rates, games: int
) -> tuple[int, float]:
    """Play and learn from some games; return their turns and their summed squared errors."""
    all_turns, squared = 0, 0.0
    later = episode.steps  # free between updates
    for _ in range(games):
        game.start(episode.positions[0])
        turns = 0
        while _play_turn(game, net, episode, turns, rates.epsilon):
            turns += 1
        for turn in range(turns, -1, -1):
            if turn < turns and not episode.explored[turn]:
                mover_value(game, episode.positions[turn + 1], episode.ahead[turn + 1], later)
                ahead = episode.ahead[turn]
                for outcome in range(len(game.worth)):
                    ahead[outcome] += np.float32(rates.lambda_) * (later[outcome] - ahead[outcome])
            squared += _learn_turn(game, net, episode, turn, rates.alpha)
        all_turns += turns + 1
    return all_turns, squared


@kernel
def learn_online(
    game: Game, net: ShallowNet, episode: Episode, rates: Rates, games: int, z: Traces
) -> tuple[int, float]:
    """Like `learn_at_game_end`, with an update after every turn."""
    all_turns, squared = 0, 0.0
    for _ in range(games):
        game.start(episode.positions[0])
        traces.clear(z)
        turn, going, turned = 0, True, False
        while going:
            going = _play_turn(game, net, episode, turn, rates.epsilon)
            if rates.lambda_:
                squared += _learn_with_traces(game, net, episode, turn, rates, z, turned)
            else:  # the trace is the gradient itself
                squared += _learn_turn(game, net, episode, turn, rates.alpha)
            turn += 1
            turned ^= turn_passes(game, episode.positions[turn])
        all_turns += turn
    return all_turns, squared


@inline
def _learn_with_traces(
    game: Game, net: ShallowNet, episode: Episode, turn: int, rates: Rates, z: Traces, turned: bool
) -> float:
    """The traces follow the first player's outcomes; `turned` says that the other is to move."""
    shallow.add_gradient(game, net, shallow.forward(game, net, episode.positions[turn]), z, turned)
    squared = _set_steps(game, net, episode, turn, rates.alpha)
    traces.apply(z, net.weights, episode.steps[:: -1 if turned else 1])
    traces.decay(z, 0.0 if episode.explored[turn] else game.discount() * rates.lambda_)
    return squared
