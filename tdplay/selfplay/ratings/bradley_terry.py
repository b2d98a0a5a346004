"""The Bradley–Terry fit: P(i beats j) = logistic(strength[i] - strength[j] + first move's edge).

A draw is half a win. Strengths are in log-odds, with a mean of 0 in each group that met.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from tdplay.core.errors import InputError
from tdplay.selfplay.ratings.results import Results

_MAX_STEPS = 100
_MAX_STEP = 4.0
_CLOSE_ENOUGH = 1e-4  # Newton's next step would be about the square of this
_PRIOR_VARIANCE = 0.25  # of one even game; it keeps a run of draws from looking certain


class Fit(NamedTuple):
    games: np.ndarray  # (n, n): how often the row moved first against the column
    points: np.ndarray  # (n, n): what the row scored in them
    strengths: np.ndarray  # (n,), then the first move's edge if it was asked for
    covariance: np.ndarray  # of `strengths`
    groups: np.ndarray  # (n,): alike for players that games connect
    tiers: np.ndarray  # (n,): alike where each has scored against the other, by way of others


def fit(results: Results, first_move: bool) -> Fit:
    """Maximum likelihood. Tiers would be infinitely far apart, so a draw is added between them."""
    size = len(results.names)
    cells = results.first * size + results.second
    games, points = (
        np.bincount(cells, weights, size * size).reshape(size, size)
        for weights in (results.count, results.count * results.score)
    )
    scored_against = csr_array(points + (games - points).T > 0)
    groups = csgraph.connected_components(scored_against, connection="weak")[1]
    tiers = csgraph.connected_components(scored_against, connection="strong")[1]
    draws = _added_draws(games, tiers)
    strengths, expected, information = _climb(games + draws, points + draws / 2, groups, first_move)
    # A sandwich estimate, as draws and paired games vary less than the model says.
    variances = (games + draws) * expected * (1 - expected)
    dispersion = _dispersion(results, expected, variances)
    observed = _information(variances * (dispersion[:, None] + dispersion) / 2, first_move)
    inverse = np.linalg.inv(information)
    return Fit(games, points, strengths, inverse @ observed @ inverse, groups, tiers)


def _added_draws(games: np.ndarray, tiers: np.ndarray) -> np.ndarray:
    """About one draw for each tier, spread over its games against other tiers."""
    across = games * (tiers[:, None] != tiers)
    of_tier = np.bincount(tiers, across.sum(0) + across.sum(1))[tiers].clip(min=1)
    return across / np.minimum(of_tier[:, None], of_tier)


def _climb(
    games: np.ndarray, points: np.ndarray, groups: np.ndarray, first_move: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Newton's method: the strengths, each cell's expected score, and the information there."""
    size = len(games)
    strengths = np.zeros(size + first_move)
    centring = (groups[:, None] == groups) / np.bincount(groups)[groups]  # holds each mean at 0
    step = np.ones(1)
    for _ in range(_MAX_STEPS):
        gaps = strengths[:size, None] - strengths[:size] + strengths[size:].sum()
        expected = (1 + np.tanh(gaps / 2)) / 2
        information = _information(games * expected * (1 - expected), first_move)
        information[:size, :size] += centring
        if first_move and not _tells_edge_apart(information):
            break
        if np.abs(step).max() < _CLOSE_ENOUGH:
            return strengths, expected, information
        surplus = points - games * expected
        gradient = np.append(surplus.sum(1) - surplus.sum(0), [surplus.sum()] * first_move)
        step = np.linalg.solve(information, gradient)
        rows, columns = games.nonzero()
        strengths += step * _MAX_STEP / np.abs(step[rows] - step[columns]).max(initial=_MAX_STEP)
    raise InputError(
        "these results cannot tell the first move's edge from the players' strengths"
        if first_move
        else "the ratings do not converge: the results are too one-sided"
    )


def _tells_edge_apart(information: np.ndarray) -> bool:
    shared = information[-1, :-1]
    return information[-1, -1] - shared @ np.linalg.solve(information[:-1, :-1], shared) > 1e-6


def _information(variances: np.ndarray, first_move: bool) -> np.ndarray:
    """The covariance of the gradient, if each cell's points have these variances."""
    as_first, as_second = variances.sum(1), variances.sum(0)
    matrix = np.diag(as_first + as_second) - variances - variances.T
    if not first_move:
        return matrix
    shared = (as_first - as_second)[:, None]
    return np.block([[matrix, shared], [shared.T, variances.sum()]])


def _dispersion(results: Results, expected: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """For each player, its results' variance over what independent wins and losses would have."""
    excess = -results.count * results.score * (1 - results.score)
    both = results.pairs
    surplus = results.score[both] - expected[results.first[both], results.second[both]]
    excess[both[:, 0]] -= 2 * surplus.prod(axis=1)  # the two are from opposite viewpoints
    size = len(variances)
    excesses = sum(np.bincount(side, excess, size) for side in (results.first, results.second))
    modelled = variances.sum(0) + variances.sum(1)
    return (np.maximum(modelled + excesses, 0) + _PRIOR_VARIANCE) / (modelled + _PRIOR_VARIANCE)
