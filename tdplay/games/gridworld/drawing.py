"""A world as plain text."""

import numpy as np

from tdplay.games.gridworld.legend import ARROWS, WALL, Legend

AGENT = "@"
VIEW = 25  # rows and columns around the agent


def action_marks(legend: Legend, chosen: np.ndarray) -> str:
    """The actions marked in the (actions,) bool `chosen`: as arrows if they all have one."""
    names = [name for name, marked in zip(legend.actions, chosen, strict=True) if marked]
    if all(name in ARROWS for name in legend.actions):
        return "".join(ARROWS[name] for name in names)
    return "/".join(names)


def cell_label(legend: Legend, row: int, column: int) -> str:
    """A cell's symbol, or its state's name where the map has no symbols of its own."""
    assert legend.symbols is not None
    state = legend.state_grid[row, column]
    named = state >= 0 and legend.names and legend.name.startswith("grid:")
    return legend.names[state] if named else str(legend.symbols[row, column])


def draw_position(legend: Legend, state: int) -> str:
    """The map, or of a large one the part around the agent."""
    if legend.symbols is None or legend.places is None:
        return f"state {legend.state_name(state)}"
    here = tuple(legend.places[state].tolist())
    rows, columns = (
        range(size)[max(0, min(at - VIEW // 2, size - VIEW)) :][:VIEW]
        for at, size in zip(here, legend.symbols.shape, strict=True)
    )
    cells = [
        [AGENT if (row, column) == here else cell_label(legend, row, column) for column in columns]
        for row in rows
    ]
    width = max(len(label) for line in cells for label in line)
    return "\n".join(
        " ".join(label.rjust(width, WALL if label == WALL else " ") for label in line)
        for line in cells
    )
