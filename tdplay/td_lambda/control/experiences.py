"""A file of experiences to learn from, as people type or save it."""

import csv
import re
from pathlib import Path

import numpy as np

from tdplay.core.errors import InputError
from tdplay.core.files import MEGABYTE, read_text
from tdplay.games.gridworld.fields import MAX_REWARD, number
from tdplay.games.gridworld.game import World
from tdplay.td_lambda.control.kernels import Experience

COLUMNS = ("state", "action", "reward", "next")
_ALIASES = {"s": "state", "from": "state", "a": "action", "r": "reward", "s'": "next", "to": "next"}


def read_experiences(path: Path, world: World) -> list[Experience]:
    """Rows of state, action, reward and next state, in that order unless a header names another.

    Lines above them that look like no such row are titles.
    """
    steps: list[Experience] = []
    order, offered = list(COLUMNS), world.dynamics.offered()
    text = read_text(path, MEGABYTE)
    if all(re.search(rf"[;\t][^\S\n]?[-+]?\d+{mark}\d+[;\t\r\n]", text) for mark in (",", r"\.")):
        raise InputError(f"{path} has numbers with a comma and numbers with a point: use points")
    for line_number, line in enumerate(text.splitlines(), 1):
        try:
            cells = _cells(line)
            names = [re.sub(r"[ _-]?state$(?<!^state)", "", cell.lower()) for cell in cells]
            names = [_ALIASES.get(name, name) for name in names]
            if not cells or line.lstrip().startswith("#"):
                continue
            if not steps and set(COLUMNS) <= set(names):
                order = names
            elif steps or len(cells) == len(order) or _begins_with_a_state(world, line):
                if len(cells) != len(order):
                    raise InputError(f"expected {', '.join(order)}, and found {len(cells)} values")
                steps.append(_experience(dict(zip(order, cells, strict=True)), world, offered))
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}, line {line_number}: {error}") from None
    if not steps:
        raise InputError(f"{path} has no rows of {', '.join(COLUMNS)}")
    return steps


def _begins_with_a_state(world: World, line: str) -> bool:
    try:
        return world.legend.find_state(re.split(r'[\s,;|"]', line.lstrip(' \t("'))[0]) >= 0
    except InputError:
        return False


def _cells(line: str) -> list[str]:
    line = line.strip().strip("()")
    separator = next((mark for mark in "\t;|," if mark in line), " ")
    (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in cells if cell.strip()]


def _experience(row: dict[str, str], world: World, offered: np.ndarray) -> Experience:
    legend = world.legend
    state, action = legend.find_state(row["state"]), legend.find_action(row["action"])
    if not offered[state, action]:
        raise InputError(f"state {row['state']} does not offer the action {row['action']}")
    try:
        # A decimal comma, unless it could as well mark thousands.
        reward = float(re.sub(r",(?!\d{3}$)", ".", row["reward"].replace("−", "-")))
    except ValueError:
        raise InputError(f"the reward {row['reward']!r} is not a number such as -0.5") from None
    target = legend.find_state(row["next"])
    dynamics, pair = world.dynamics, state * world.dynamics.actions + action
    possible = dynamics.targets[dynamics.first[pair] : dynamics.first[pair + 1]]
    ends = target + dynamics.states in possible or not offered[target].any()
    reward = number(reward, "the reward", -MAX_REWARD, MAX_REWARD)
    return Experience(state, action, reward, target + dynamics.states * ends)
