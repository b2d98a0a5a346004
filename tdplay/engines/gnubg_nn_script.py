"""Runs the `gnubg-nn` package, in a Python as old as 3.10, for the requests of `programs.py`."""

import json
import sys
from importlib.metadata import version

import gnubg_nn


def equity(board: list[list[int]], ply: int) -> float:
    """Cubeless points for the side on roll."""
    win, gammon, backgammon, gammoned, backgammoned = gnubg_nn.probabilities(board, ply - 1)
    return 2 * win - 1 + gammon + backgammon - gammoned - backgammoned


if __name__ == "__main__":
    installed = version("gnubg-nn")
    for line in sys.stdin:
        request = json.loads(line)
        equities = [equity(board, request["ply"]) for board in request.get("boards", ())]
        answer = {"version": installed, "equities": equities}
        sys.stdout.write(f"\ntdplay-answer {json.dumps(answer)}\n")
        sys.stdout.flush()
