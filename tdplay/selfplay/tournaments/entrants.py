"""A tournament's players. A run folder enters all its checkpoints."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tdplay.core.errors import InputError
from tdplay.core.models import load_model
from tdplay.core.run_folder import RunFolder
from tdplay.games.protocol import Game
from tdplay.selfplay.players.loading import PlayerSpec, load_player
from tdplay.selfplay.players.protocol import Player, identity_of
from tdplay.selfplay.players.specs import NAMES, exists, parse_spec, spec_of
from tdplay.selfplay.tournaments.folder import Entrant

Entry = tuple[Entrant, Player]


def enter(game: Game, spec: PlayerSpec, base: Path) -> Iterator[Entry]:
    """A relative path starts from `base`."""
    if isinstance(spec, Player):
        yield Entrant(spec.name, None, identity_of(spec)), spec
        return
    name, options = parse_spec(str(spec))
    is_path, label = name not in NAMES and exists(base / name), options.pop("name", None)
    label = label or spec_of(os.path.normpath(name) if is_path else name, options)
    source = str((base / name).absolute()) if is_path else name
    if not (is_path and Path(source).is_dir()):
        yield _entered(game, spec_of(source, options), label)
        return
    run, seen = RunFolder(Path(source)), set()
    for path in [*run.checkpoints(), run.model_path]:
        training = load_model(path).training
        if (games := training.get("games", 0)) not in seen:
            seen.add(games)
            entrant, player = _entered(game, spec_of(str(path), options), f"{label}@{games}")
            seconds = training.get("seconds")
            yield dataclasses.replace(entrant, run=label, training_seconds=seconds), player


def _entered(game: Game, spec: str, name: str) -> Entry:
    player = load_player(game, spec)
    player.name = name
    return Entrant(name, spec, identity_of(player)), player


def admit(stored: list[Entrant], entries: list[Entry]) -> None:
    """Add the newcomers to `stored`, and check that the others are as they were."""
    known = {entrant.name.casefold(): at for at, entrant in enumerate(stored)}
    named = set()
    for entrant, _ in entries:
        if (name := entrant.name.casefold()) in named:
            raise InputError(f"{entrant.name} is entered twice: give one of them a :name=...")
        named.add(name)
        if name not in known:
            stored.append(entrant)
        elif (before := stored[known[name]]).name != entrant.name:
            raise InputError(f"{entrant.name} and {before.name} differ only in case")
        else:
            _check_unchanged(before, entrant.identity)
            stored[known[name]] = entrant  # its file may have moved


def reload(game: Game, entrant: Entrant) -> Player:
    if entrant.spec is None:
        raise InputError(f"{entrant.name} has games left to play: pass that player again")
    now, player = _entered(game, entrant.spec, entrant.name)
    _check_unchanged(entrant, now.identity)
    return player


def _check_unchanged(entrant: Entrant, identity: dict[str, Any]) -> None:
    changes = [
        f"{key} was {entrant.identity.get(key)} and is {identity.get(key)}"
        for key in entrant.identity | identity
        if entrant.identity.get(key) != identity.get(key)
    ]
    if changes:
        raise InputError(
            f"the player {entrant.name} has changed since it was entered ({'; '.join(changes)}): "
            "enter it under a new :name=..., or use another --out"
        )
