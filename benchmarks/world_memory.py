"""Peak memory and CPU time of the commands on a large slippery map (POSIX only).

python -m benchmarks.world_memory --side 1000
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.world_solve import slippery_map


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1000)
    side = parser.parse_args().side
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "map.txt").write_text(slippery_map(side))
        for name, *flags in (["solve"], ["solve", "--json"], ["train", "--games", "1"]):
            command = [sys.executable, "-m", "tdplay", name, f"grid:{path}", *flags]
            child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
            print(name, *flags, f"{megabytes:.0f} MB, {usage.ru_utime + usage.ru_stime:.1f} s")


if __name__ == "__main__":
    main()
