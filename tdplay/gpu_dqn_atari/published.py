"""The published scores in `published.csv`. docs/atari.md gives their sources."""

import csv
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    """None stands for a score that the table does not have."""

    random: float | None
    human: float | None
    dqn: float | None
    sarsa: float | None  # its best linear Sarsa(λ)
    contingency: float | None  # Sarsa(λ) that also knows which part of the screen it controls

    def human_normalised(self, score: float) -> float | None:
        """0 for random play and 1 for this table's human."""
        if self.random is None or self.human is None:
            return None
        return (score - self.random) / (self.human - self.random)


class PublishedTable(NamedTuple):
    protocol: str
    frames: int  # that its DQN was trained on
    rows: dict[str, Row]
    in_training: bool = False  # whether its scores are of the last training games


def _rows(protocol: str) -> dict[str, Row]:
    lines = Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines()
    return {
        line["game"]: Row(*(float(line[name]) if line[name] else None for name in Row._fields))
        for line in csv.DictReader(lines)
        if line["protocol"] == protocol
    }


# The 2013 paper's "10 million frames" are taken to be steps.
TABLE_2013 = PublishedTable("2013", 40_000_000, _rows("2013"))
TABLES = (
    TABLE_2013,
    PublishedTable("2015", 200_000_000, _rows("2015")),
    PublishedTable("machado", 200_000_000, _rows("machado"), in_training=True),
)
