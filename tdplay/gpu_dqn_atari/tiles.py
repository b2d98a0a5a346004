"""The linear learner's binary features. A row lists the active ones, closed by END."""

import numpy as np

from tdplay.core.jit.bits import lowest_bit
from tdplay.core.jit.compiler import fill_row, inline, kernel
from tdplay.core.randomness import scramble

END = -1
# A screen has a feature for each shade of grey in the foreground of each tile.
TILE = 6  # pixels along a side
TILES = 14  # along a side of the screen
SHADES = 8
SCREEN_FEATURES = TILES * TILES * SHADES
# B-PROST (Liang et al., 2016) adds one for each two shades that lie at some offset from each other,
# wherever that is: both on this screen, or the first on the screen before.
REACH = 2 * TILES - 1  # offsets along a side
OFFSET_FEATURES = 2 * SHADES * SHADES * REACH * REACH
# A vector is tile-coded, as in Sutton and Barto's mountain car.
TILINGS = 8
INTERVALS = 8  # tiles between an input's bounds
MOST_TILES = 1 << 13  # of one tiling; more are hashed into this many


class Features:
    """The features of some emulators' latest observations: screens, or else vectors.

    `baseline` is a screen's background, or a vector's bounds.
    """

    def __init__(self, baseline: np.ndarray, offsets: bool, emulators: int) -> None:
        self.baseline, self._of_screens = baseline, baseline.dtype == np.uint8
        self.offsets = offsets and self._of_screens
        if self._of_screens:
            self.count = SCREEN_FEATURES + OFFSET_FEATURES * offsets
            self.most_active = self.count + 1
        else:
            self.count = TILINGS * min((INTERVALS + 1) ** baseline.shape[1], MOST_TILES)
            self.most_active = TILINGS
        # By emulator, for this screen and the one before: a shade's tiles, a row to a word.
        self._marks = np.zeros((emulators, 2, SHADES, TILES), np.int64)
        self._spans = np.zeros(REACH, np.int64)

    def write(self, observations: np.ndarray, fresh: np.ndarray, out: np.ndarray) -> None:
        """Fill `out` (observations, most active + 1). Where `fresh`, no screen came before."""
        if not self._of_screens:
            _list_tiles(observations, self.baseline, self.count // TILINGS, out)
            return
        marks = self._marks[: len(fresh)]
        marks[:, 1], marks[:, 0] = marks[:, 0] * ~fresh[:, None, None], 0
        _mark_shades(observations, self.baseline, marks)
        _list_marks(marks, self.offsets, self._spans, out)


@kernel
def _mark_shades(screens: np.ndarray, background: np.ndarray, marks: np.ndarray) -> None:
    for i in range(len(screens)):
        for y in range(TILES * TILE):
            for x in range(TILES * TILE):
                if screens[i, y, x] != background[y, x]:
                    shade = np.int64(screens[i, y, x]) * SHADES // 256
                    marks[i, 0, shade, y // TILE] |= 1 << x // TILE


@kernel
def _list_marks(marks: np.ndarray, offsets: bool, spans: np.ndarray, out: np.ndarray) -> None:
    """One more feature, after the others, is always on."""
    for i in range(len(marks)):
        row, now, count = out[i], marks[i, 0], 0
        for shade in range(SHADES):
            for y in range(TILES):
                count = _list_bits(now[shade, y], y * TILES * SHADES + shade, SHADES, row, count)
        first = SCREEN_FEATURES
        for pair in range(2 * SHADES * SHADES * offsets):
            age, one, other = pair // SHADES**2, pair // SHADES % SHADES, pair % SHADES
            if age or one <= other:  # on one screen, the reverse of an offset says nothing new
                _find_offsets(marks[i, age, one], now[other], spans)
                for down in range(TILES - 1 if one == other and not age else 0, REACH):
                    count = _list_bits(spans[down], first + down * REACH, 1, row, count)
            first += REACH * REACH
        row[count], row[count + 1] = first, END


@inline
def _find_offsets(origins: np.ndarray, targets: np.ndarray, spans: np.ndarray) -> None:
    """Set a bit of `spans` for each offset from an origin to a target; (0, 0) is in the middle."""
    fill_row(spans, 0)
    for y in range(TILES):
        bits = origins[y]
        while bits:
            shift = TILES - 1 - lowest_bit(bits)
            bits &= bits - 1
            for to in range(TILES):
                spans[TILES - 1 + to - y] |= targets[to] << shift


@inline
def _list_bits(bits: int, first: int, step: int, out: np.ndarray, count: int) -> int:
    while bits:
        out[count] = first + step * lowest_bit(bits)
        bits, count = bits & bits - 1, count + 1
    return count


@kernel
def _list_tiles(vectors: np.ndarray, bounds: np.ndarray, tiles: int, out: np.ndarray) -> None:
    """Tiling t is shifted by t, 3t, 5t ... eighths of a tile, so that no diagonal is favoured."""
    for i in range(len(vectors)):
        for tiling in range(TILINGS):
            tile = np.uint64(0)
            for axis in range(vectors.shape[1]):
                low, high = bounds[0, axis], bounds[1, axis]
                share = min(max((vectors[i, axis] - low) / (high - low), 0.0), 1.0)
                place = share * INTERVALS + tiling * (2 * axis + 1) % TILINGS / TILINGS
                tile = tile * np.uint64(INTERVALS + 1) + np.uint64(place)
            tile = scramble(tile) if tiles == MOST_TILES else tile
            out[i, tiling] = tiling * tiles + np.int64(tile % np.uint64(tiles))
        out[i, TILINGS] = END
