"""Worlds that are listed transition by transition, in TOML."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tdplay.core.errors import InputError, unknown
from tdplay.games.gridworld import fields as checked
from tdplay.games.gridworld.dynamics import Dynamics, offsets
from tdplay.games.gridworld.legend import FLOOR, WALL, Legend

_KEYS = (*checked.COMMON_KEYS, "states", "start", "ends", "layout", "transitions")
_TRANSITION_KEYS = ("from", "action", "to", "probability", "reward")


class Outcome(NamedTuple):
    probability: float
    state: int
    reward: float
    ends: bool


Outcomes = dict[tuple[int, int], list[Outcome]]  # by state and action


def pack(outcomes: Outcomes, starts: dict[int, float], legend: Legend, gamma: float) -> Dynamics:
    """Listed outcomes as arrays, once their probabilities are known to sum to 1."""
    states, actions = len(legend.names), len(legend.actions)
    checked.check_size(actions, checked.MAX_ACTIONS, "actions")
    checked.check_size(states * actions, checked.MAX_OUTCOMES, "pairs of state and action")
    counts = np.zeros((states, actions), np.uint32)
    rows: list[tuple[int, float, float]] = []
    for (state, action), listed in sorted(outcomes.items()):
        where = f"action {legend.actions[action]!r} in state {legend.names[state]!r}"
        shares = checked.normalised([outcome.probability for outcome in listed], where)
        for outcome, share in zip(listed, shares, strict=True):
            if share:
                rows.append((outcome.state + states * outcome.ends, share, outcome.reward))
                counts[state, action] += 1
    targets, probabilities, rewards = zip(*rows, strict=True)
    starts = {state: share for state, share in starts.items() if share}
    return Dynamics(
        states,
        actions,
        gamma,
        offsets(counts),
        np.array(targets, np.uint32),
        np.array(probabilities),
        np.array(rewards),
        np.array(list(starts), np.uint32),
        np.array(checked.normalised(list(starts.values()), "the start")),
    )


def read_listed(text: str, name: str) -> tuple[Dynamics, Legend]:
    fields = checked.table(checked.parse_toml(text), "the file", _KEYS)
    transitions = [
        _transition(entry, f"transition {i}")
        for i, entry in enumerate(checked.listing(fields.get("transitions", [])), 1)
    ]
    if not transitions:
        raise InputError("it lists no transitions")
    mentioned = [entry[key] for key in ("from", "to") for entry in transitions]
    states = _numbered(_names(fields.get("states", mentioned), "a state"))
    actions = _numbered([entry["action"] for entry in transitions])
    ends = {_state(states, end, "ends") for end in _names(fields.get("ends", []), "an end")}

    outcomes: Outcomes = defaultdict(list)
    for i, entry in enumerate(transitions, 1):
        origin, target = (_state(states, entry[key], f"transition {i}") for key in ("from", "to"))
        if origin in ends:
            raise InputError(f"transition {i} leaves {entry['from']!r}, which is an end")
        outcomes[origin, actions[entry["action"]]] += [
            Outcome(entry["probability"] * share, target, reward, target in ends)
            for reward, share in entry["reward"]
        ]
    names = tuple(states)
    for state in set(states.values()) - ends - {origin for origin, _ in outcomes}:
        raise InputError(f"no transition leaves {names[state]!r}: add one, or list it in ends")
    starts = _starts(fields.get("start", transitions[0]["from"]), states)
    for state in ends & set(starts):
        raise InputError(f"the start {names[state]!r} is an end")

    symbols, places = _layout(fields["layout"], states, ends) if "layout" in fields else (None,) * 2
    limit = checked.step_limit(fields, len(names))
    legend = Legend(name, tuple(actions), limit, names, symbols, places)
    return pack(outcomes, starts, legend, checked.discount(fields)), legend


def _transition(entry: Any, what: str) -> dict[str, Any]:
    fields = checked.table(entry, what, _TRANSITION_KEYS)
    for key in ("from", "action", "to"):
        if key not in fields:
            raise InputError(f"{what} has no {key!r}")
        fields[key] = _name(fields[key], f"{key!r} of {what}")
    return fields | {
        "probability": checked.probability(
            fields.get("probability", 1), f"the probability of {what}"
        ),
        "reward": checked.lottery(fields.get("reward", 0), f"the reward of {what}"),
    }


def _name(value: Any, what: str) -> str:
    name = str(value).strip() if type(value) in (str, int) else ""
    if not name or not name.isprintable():
        raise checked.wrong(what, "a name or a whole number", value)
    return name


def _names(value: Any, what: str) -> list[str]:
    return [_name(entry, what) for entry in checked.listing(value)]


def _numbered(names: list[str]) -> dict[str, int]:
    return {name: i for i, name in enumerate(dict.fromkeys(names))}


def _state(states: dict[str, int], name: str, where: str) -> int:
    if name not in states:
        raise unknown(f"state in {where}:", name, list(states)[:50])
    return states[name]


def _starts(value: Any, states: dict[str, int]) -> dict[int, float]:
    """From one name, a list of equally likely ones, or a table of probabilities."""
    if not isinstance(value, dict):
        names = dict.fromkeys(_names(value, "the start"))
        value = {name: 1 / len(names) for name in names}
    return {
        _state(states, name, "start"): checked.probability(share, f"the start at {name!r}")
        for name, share in value.items()
    }


def _layout(text: Any, states: dict[str, int], ends: set[int]) -> tuple[np.ndarray, np.ndarray]:
    """A map's symbols and places, from rows of state names with # for an empty cell."""
    if not isinstance(text, str):
        raise checked.wrong("layout", "text", text)
    rows = [line.split() for line in text.splitlines() if line.strip()]
    cells = [
        (_state(states, name, "layout"), row, column)
        for row, names in enumerate(rows)
        for column, name in enumerate(names)
        if name != WALL
    ]
    if sorted(state for state, *_ in cells) != list(states.values()):
        raise InputError("the layout must show every state, and each only once")
    width = max(map(len, rows))
    checked.check_size(len(rows) * width, checked.MAX_CELLS, "cells")
    symbols = np.full((len(rows), width), WALL)
    for state, row, column in cells:
        symbols[row, column] = "G" if state in ends else FLOOR
    return symbols, np.array([place for _, *place in sorted(cells)], np.int32)
