"""Runs inside GNU Backgammon: analyses the match files named on standard input.

Its default analysis is its "2-ply", which is our 3-ply, with luck at its "0-ply".
"""

import json
import sys
import time

import gnubg

gnubg.command("set threads 1")
gnubg.command("set confirm new off")
for path in sys.stdin.read().splitlines():
    began = time.process_time()
    gnubg.command(f'import mat "{path}"')
    gnubg.command("analyse match")
    seconds = time.process_time() - began
    match = gnubg.match(analysis=1, boards=1, statistics=1)
    print("\nRESULT", json.dumps({"file": path, "seconds": seconds, "match": match}), flush=True)
