"""How long a person waits at the backgammon table: `python -m benchmarks.play`.

The real command runs in a pseudo-terminal. A reply lasts from Enter to the next prompt, so it takes
in the agent's cube decision and play, any forced turns after it, the saving and the drawing.
"""

import argparse
import os
import sys
import tempfile
import time

import numpy as np
import pexpect

PROMPTS = ["Your play for", r"Roll \(Enter\)", "Take or drop", "next game"]
ANSWERS = ["1", "", "take", ""]
PLAY, GAME_OVER = 0, 3


def session(seed: int, plays: int, folder: str) -> tuple[float, float, list[float]]:
    """Seconds until the board, until the first prompt, and for each reply."""
    environment = os.environ | {"TDPLAY_DATA": folder, "TERM": "xterm-256color"}
    arguments = ["-m", "tdplay", "play", "backgammon", "--seed", str(seed)]
    began = time.perf_counter()
    child = pexpect.spawn(sys.executable, arguments, 600, env=environment, dimensions=(24, 80))
    child.delaybeforesend = child.delayafterread = None
    child.expect("12 11 10")
    board = time.perf_counter() - began
    asked = child.expect(PROMPTS)
    prompt, replies = time.perf_counter() - began, []
    while len(replies) < plays:
        began, played = time.perf_counter(), asked == PLAY
        child.send(ANSWERS[asked] + "\r")
        child.expect("12 11 10")
        asked = child.expect(PROMPTS)
        if played and asked != GAME_OVER:
            replies.append(time.perf_counter() - began)
    child.close(force=True)
    return board, prompt, replies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=8)
    parser.add_argument("--plays", type=int, default=25)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        session(0, 1, folder)  # compiles, if it must
        runs = [session(seed, options.plays, folder) for seed in range(1, options.sessions + 1)]
    boards, prompts, replies = zip(*runs, strict=True)
    for name, times in (("board", boards), ("prompt", prompts), ("reply", np.concatenate(replies))):
        figures = np.percentile(times, [50, 5, 95, 100])
        print(
            name,
            len(times),
            "median {:.3f} s, 5-95% {:.3f} to {:.3f}, most {:.3f}".format(*figures),
        )


if __name__ == "__main__":
    main()
