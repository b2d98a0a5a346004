"""Errors that the user can mend. The command line shows them as one line and exits 2."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Something that the user gave is wrong; the message names the cause."""


class DivergedError(InputError):
    """A learner's weights are no longer finite numbers."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones."""
    names = list(known)
    nearest = difflib.get_close_matches(name.lower(), names)
    advice = f"did you mean {' or '.join(nearest)}?" if nearest else f"use {', '.join(names)}"
    return InputError(f"unknown {kind} {name!r}: {advice}")


def require(module: str, extra: str) -> ModuleType:
    """Import a module of an optional extra, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the {extra} extra: run pip install '.[{extra}]' in the tdplay folder"
        ) from error
