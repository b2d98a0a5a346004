"""Every GPU check and measurement: `python -m benchmarks.gpu`.

It needs the extras test, cuda, atari, peers and benchmarks, and about 45 minutes.
"""

import subprocess
import sys
import tempfile


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        go = "tdplay train go9 --device cuda --minutes 1 --parallel-games 1024 --batch 2048 --out"
        commands = [
            ["pytest", "-m", "gpu"],
            ["benchmarks.backgammon_net", "self-play", "parity", "--device", "cuda"],
            [*go.split(), folder],
            ["benchmarks.atari", "--device", "cuda"],
        ]
        statuses = [subprocess.run([sys.executable, "-m", *words]).returncode for words in commands]
    sys.exit(any(statuses))


if __name__ == "__main__":
    main()
