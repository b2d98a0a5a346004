"""The seed of a piece of work. Importing this does not load numba."""

import secrets


def given_or_fresh(seed: int | None) -> int:
    """A fresh one is short enough to print and type again."""
    return secrets.randbelow(10**9) if seed is None else seed
