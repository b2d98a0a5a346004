import itertools

import pytest

import tdplay


@pytest.fixture
def world_from(tmp_path):
    """Loads a world from the text of a file."""
    numbers = itertools.count()

    def load(text, suffix=".txt"):
        path = tmp_path / f"my world {next(numbers)}{suffix}"
        path.write_bytes(text.encode())
        return tdplay.load_game(f"grid:{path}")

    return load
