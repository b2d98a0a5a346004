import contextlib
import json
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import tdplay
from tdplay import InputError
from tdplay.engines import programs
from tdplay.engines.boards import gnu_boards, successor_by_steps
from tdplay.engines.process import EngineProcess
from tdplay.engines.programs import gnubg_nn_python
from tdplay.games import steps
from tdplay.games.backgammon.board import Board, chance_of
from tdplay.games.backgammon.ids import Owner
from tdplay.games.backgammon.notation import format_play
from tdplay.games.backgammon.rules import ROLLS
from tdplay.games.backgammon.situation import Situation
from tdplay.selfplay.players.protocol import PlayerFault, Turn

BACKGAMMON = tdplay.load_game("backgammon")
# It passes, but misbehaves at its first reply if the file that it is given exists.
GO_ENGINE = """
import os, sys, time
replies = False
for line in sys.stdin:
    replies |= line.startswith("play")
    answer = "pass" if line.startswith("genmove") else ""
    if answer and replies and os.path.exists(sys.argv[2]):
        os.remove(sys.argv[2])
        answer = {"crash": lambda: sys.exit("no memory"), "hang": lambda: time.sleep(99),
                  "cheat": lambda: "Z9"}[sys.argv[1]]()
    print(f"= {answer}\\n", flush=True)
"""


def installed(spec):
    try:
        return tdplay.load_player(BACKGAMMON, spec)
    except InputError as error:
        pytest.skip(str(error))


def engines_running():
    return [
        child for child in psutil.Process().children() if "guard.py" not in str(child.cmdline())
    ]


@pytest.mark.parametrize(
    ("misdeed", "cause"),
    [("crash", "no memory"), ("hang", "no answer in 2 s"), ("cheat", "illegal move")],
)
def test_a_faulty_engine_forfeits_one_game_and_is_restarted(tmp_path, misdeed, cause):
    (tmp_path / "engine.py").write_text(GO_ENGINE)
    (tmp_path / "once").touch()
    words = (sys.executable, "-S", tmp_path / "engine.py", misdeed, tmp_path / "once")
    spec = "gtp:" + " ".join(f'"{word}"' for word in words) + ":timeout=2,name=shaky"
    before = engines_running()
    result = tdplay.match("go3", spec, "random", 4, seed=1, threads=1, save=tmp_path / "games")
    [fault] = result.faults
    assert result.games == 4 and fault.cause.startswith("shaky") and cause in fault.cause
    assert b"RE[W+F]" in (tmp_path / "games" / "game-000001.sgf").read_bytes()
    assert result.players[0].decisions > 2 and engines_running() == before


def gtp_spec(folder, source):
    (folder / "engine.py").write_text(source)
    return f'gtp:"{sys.executable}" -S "{folder / "engine.py"}":name=broken'


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("raise SystemExit('no weights')", "no weights"),
        ("while input(): print('? unacceptable size\\n', flush=True)", "refused 'boardsize 3'"),
        ("while 'genmove' not in input(): print('=\\n', flush=True)\n1 / 0", "ZeroDivisionError"),
    ],
)
def test_an_engine_that_cannot_start_plays_no_game(tmp_path, source, cause):
    players, before = [gtp_spec(tmp_path, source), "random"], engines_running()
    with pytest.raises(InputError, match=f"cannot start: broken.*{cause}"):
        tdplay.match("go3", *players, 30, save=tmp_path / "games")
    with pytest.raises(InputError, match=f"cannot start: broken.*{cause}"):
        tdplay.tournament("go3", players, out=tmp_path / "event")
    assert [path.name for path in tmp_path.iterdir()] == ["engine.py"]
    assert engines_running() == before


def test_a_backgammon_engine_that_cannot_move_plays_no_game(monkeypatch):
    source = f"while 'start' in input(): print({programs.ANSWER + 'null'!r}, flush=True)\n1 / 0"
    monkeypatch.setattr(programs.Gnubg, "command", lambda _: [sys.executable, "-S", "-c", source])
    monkeypatch.setattr(programs, "_gnubg_version", lambda _: "1.07")
    with pytest.raises(InputError, match=r"cannot start: gnubg.*ZeroDivisionError"):
        tdplay.match(BACKGAMMON, "gnubg", "random", 30, luck=False)


def test_an_engine_that_starts_only_once_loses_no_game_by_it(tmp_path):
    source = "import os\nos.mkdir(__file__ + '.lock')\nwhile input(): print('=\\n', flush=True)"
    with pytest.raises(InputError, match=r"cannot start: broken.*FileExistsError"):
        tdplay.tournament("go3", [gtp_spec(tmp_path, source), "random"], out=tmp_path / "event")
    assert (tmp_path / "event" / "games.jsonl").read_text() == ""


def test_an_engine_that_never_stops_writing_is_cut_off():
    engine = EngineProcess([sys.executable, "-S", "-c", "while True: print('x' * 9999)"], "babbler")
    engine.send("hello")
    with pytest.raises(PlayerFault, match="babbler wrote without end"):
        while True:
            engine.read_line()


def test_a_hung_engine_does_not_outlive_a_killed_parent():
    script = """
import sys
from tdplay.engines.process import EngineProcess
code = "import os, time; print(os.getpid(), flush=True); time.sleep(99)"
engine = EngineProcess([sys.executable, "-S", "-c", code], "sleeper")
engine.send("hello")
print(engine.read_line(), flush=True)
engine.read_line()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        engine = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 30
    with contextlib.suppress(psutil.NoSuchProcess):
        while engine.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def play_of(player, situation):
    turn = Turn.at(BACKGAMMON, situation.position(), chance_of(situation.dice), situation)
    return format_play(situation.board, turn.moves[player.choose(turn)])


@pytest.mark.parametrize("spec", ["gnubg-nn", "gnubg-nn:ply=2", "gnubg", "sage"])
def test_engines_make_the_undisputed_openings_and_crush_random_play(spec):
    with contextlib.closing(installed(spec)) as player:
        for dice, play in [((3, 1), "8/5 6/5"), ((6, 1), "13/7 8/7"), ((4, 2), "8/4 6/4")]:
            assert play_of(player, Situation(dice=dice, cubeless=True)) == play
    result = tdplay.match(BACKGAMMON, spec, "random", 4, seed=1, luck=False, threads=1)
    assert result.score >= 1.5 and not result.faults and result.players[0].identity["version"]


def test_pubeval_plays_legally_and_beats_random_play():
    result = tdplay.match(BACKGAMMON, installed("pubeval"), "random", 60, seed=1, luck=False)
    assert result.share > 0.9 and not result.faults


def test_pubeval_chooses_as_the_one_in_gnubg_nn_does():
    installed("gnubg-nn")
    player, random, turns = installed("pubeval"), np.random.default_rng(1), []
    position = start = Situation().position()
    for chance in random.integers(len(ROLLS), size=1500).tolist():
        chance = chance % len(steps.chances(BACKGAMMON, position))
        turns.append(turn := Turn.at(BACKGAMMON, position, chance))
        position = turn.successors[player.choose(turn)]
        position = start if steps.result(BACKGAMMON, position) >= 0 else position
    script = "import json, gnubg_nn as g; q = json.loads(input())\n"
    script += "print([list(g.pub_best_move(*question)) for question in q])"
    turns = [turn for turn in turns if len(turn.moves) > 1]
    asked = json.dumps([(gnu_boards(turn.position), *ROLLS[turn.chance]) for turn in turns])
    answers = subprocess.check_output([gnubg_nn_python(), "-c", script], input=asked, text=True)
    for turn, points in zip(turns, json.loads(answers), strict=True):
        assert player.choose(turn) == successor_by_steps(turn, [p + 1 for p in points], "peer")


@pytest.mark.parametrize("spec", ["gnubg", "sage"])
def test_engines_are_told_the_cube_and_the_score(spec):
    def last_roll(point):
        """One checker against one on the ace point: from the 6 it wins 75%, and from the 12, 6%."""
        own, other = ([14] + [int(p == at) for p in range(1, 26)] for at in (point, 1))
        return Situation(Board(tuple(own), tuple(other)))

    with contextlib.closing(installed(spec)) as player:
        assert player.doubles(last_roll(5)) and not player.takes(last_roll(5))
        assert not player.doubles(last_roll(12)) and player.takes(last_roll(12))
        # Losing this game loses the match, so the trailer redoubles whatever its chances.
        behind = last_roll(12).changed(cube=2, owner=Owner.OWN, length=7, score=(0, 5))
        assert player.doubles(behind)
        assert not player.doubles(behind.changed(score=(0, 0)))


@pytest.mark.parametrize(("game", "simulations", "games"), [("go3", 100, 8), ("backgammon", 2, 1)])
def test_open_spiels_tree_search_plays_whole_games(game, simulations, games):
    pytest.importorskip("pyspiel")
    spec = f"openspiel-mcts:simulations={simulations}"
    rules = "go:size=3,komi=0.5" if game == "go3" else game
    result = tdplay.match(rules, spec, "random", games, seed=1, luck=False)
    assert not result.faults and result.players[0].decisions > 10
    assert game == "backgammon" or result.score >= 0.75


def test_our_agent_wins_inside_open_spiel_from_either_seat():
    pyspiel = pytest.importorskip("pyspiel")
    game = pyspiel.load_game("backgammon(scoring_type=full_scoring)")
    for seat in (0, 1):
        bots = [pyspiel.make_uniform_random_bot(1 - seat, 1)] * 2
        bots[seat] = tdplay.openspiel_bot("backgammon", "default:ply=1")
        assert np.sign(pyspiel.evaluate_bots(game.new_initial_state(), bots, 1)[seat]) == 1
