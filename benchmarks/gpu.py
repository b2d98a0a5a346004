"""The GPU's checks and figures: `python -m benchmarks.gpu [PART...]`.

With no part named it runs `checks`, which put every learner on the device. The figures of
`backgammon` and `go` take a few minutes, and those of `atari` forty. It needs the extras test,
cuda, atari, peers and benchmarks.
"""

import subprocess
import sys
import tempfile

CHECKS = ["tests/td_lambda/test_cuda.py", "tests/go/test_policy_training.py", "tests/atari"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        go = "tdplay train go9 --device cuda --minutes 1 --parallel-games 4096 --batch 2048 --out"
        commands = {
            "checks": ["pytest", "-m", "gpu", "-n", "4", *CHECKS],
            "backgammon": ["benchmarks.backgammon_net", "self-play", "parity", "--device", "cuda"],
            "go": [*go.split(), folder],
            "atari": ["benchmarks.atari", "--device", "cuda"],
        }
        parts = sys.argv[1:] or ["checks"]
        if not set(parts) <= set(commands):
            sys.exit(f"the parts are {', '.join(commands)}")
        runs = [subprocess.run([sys.executable, "-m", *commands[part]]) for part in parts]
    sys.exit(any(run.returncode for run in runs))


if __name__ == "__main__":
    main()
