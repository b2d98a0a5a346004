"""Sarsa(λ) with replacing traces, on which shades of grey are in the foreground of each tile."""

import numpy as np

from tdplay.core import traces as eligibility
from tdplay.core.compiler import fill_row, kernel
from tdplay.core.traces import Traces

TILE = 6  # pixels along a side
TILES = 14  # along a side of the screen
SHADES = 8
CONSTANT = TILES * TILES * SHADES  # the feature that is always on
FEATURES = CONSTANT + 1


@kernel
def look(
    screens: np.ndarray,
    background: np.ndarray,
    weights: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `features` (screens, FEATURES) and `values` (screens, actions)."""
    for i in range(len(screens)):
        fill_row(features[i], 0)
        features[i, CONSTANT] = 1
        for y in range(TILES * TILE):
            for x in range(TILES * TILE):
                if screens[i, y, x] != background[y, x]:
                    tile = y // TILE * TILES + x // TILE
                    features[i, tile * SHADES + np.int64(screens[i, y, x]) * SHADES // 256] = 1
        fill_row(values[i], 0)
        for feature in range(FEATURES):
            if features[i, feature]:
                eligibility.add_scaled(values[i], 1.0, weights[feature])


@kernel
def learn(
    weights: np.ndarray,
    traces: Traces,
    features: np.ndarray,
    action: int,
    target: float,
    rate: float,
    fade: float,
    step: np.ndarray,
) -> float:
    """Move an action's value, and those before it, toward `target`; return the error.

    The traces then fade by `fade`, which is 0 at an end. `step` is scratch for one float32.
    """
    error = target
    for feature in range(FEATURES):
        if features[feature]:
            error -= weights[feature, action]
            traces.slots[eligibility.slot_for(traces, feature), 0, action] = 1 / traces.scale[0]
    step[0] = rate * error
    eligibility.apply(traces, weights, step)
    eligibility.decay(traces, fade)
    return error
