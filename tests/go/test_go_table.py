import io
import itertools

import pytest

import tdplay
from tdplay.cli.go import play as go_play
from tdplay.cli.table import PlayOptions
from tdplay.families.go.analysis import analyze_sgf
from tdplay.games.go.record import moves_in
from tdplay.games.go.sgf import parse_sgf, read_sgf

# Both sides live. White's stone on A1 is dead, and Black is to move.
FINISHED = "(;SZ[7]KM[0.5]AB[da:dg][bb][bd][bf][cd][ad]AW[ea:eg][gb][gd][gf][fd][ag]PL[B])"


@pytest.fixture
def session(tmp_path, monkeypatch, capsys):
    def run(typed, game="go5", **options):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in typed)))
        options = {"save": tmp_path / "game", "level": "advanced"} | options
        go_play.play(tdplay.load_game(game), PlayOptions(seed=1, **options))
        return capsys.readouterr().out, read_sgf(tmp_path / "game.sgf")[0]

    return run


@pytest.fixture
def finished(tmp_path):
    (path := tmp_path / "finished.sgf").write_text(FINISHED)
    return path


def test_faults_hints_undo_and_resuming(session, tmp_path):
    shown, record = session(["undo", "c3", "C3", "k9", "owner", "a1", "undo", "hint"])
    for words in ("no move yet", "C3 is occupied", "off the 5x5", "Expected score", "Visits"):
        assert words in shown
    assert len(record.moves) == 2
    _, record = session(["resign"], resume=tmp_path / "game.sgf", save=None, level=None)
    assert (record.result, record.names) == ("W+R", ("You", "advanced"))


def test_the_agent_passes_and_dead_stones_are_agreed(session, finished):
    shown, record = session(["pass", "yes"], resume=finished)
    assert "Dead stones (#): A1." in shown
    assert (record.result, len(record.moves)) == ("B+6.5", 2)
    assert finished.read_text() == FINISHED


def test_when_they_disagree_the_agent_captures(session, finished):
    shown, record = session(["pass", "no", *["pass"] * 5], resume=finished, second=True)
    assert "Play goes on" in shown
    assert (record.result, record.area_score()) == ("B+6.5", 6.5)


@pytest.mark.parametrize("answers", [["yes"], ["no", *["pass"] * 5]])
def test_by_territory_a_dispute_costs_nothing(session, finished, answers):
    _, record = session(["pass", *answers], position=str(finished), second=True, japanese=True)
    # Black has 16 points and a prisoner, and White 10 points and komi.
    assert (record.result, len(record.moves), record.scoring.by_territory) == ("B+6.5", 2, True)


def test_a_dispute_that_is_resumed_costs_nothing_either(session, finished, tmp_path):
    _, left = session(["pass", "no", "pass"], position=str(finished), second=True, japanese=True)
    assert (left.result, left.both_passed, len(left.moves)) == ("", True, 2)
    assert session(["yes"], resume=tmp_path / "game.sgf", save=None)[1].result == "B+6.5"


def test_an_eye_in_a_seki_is_no_territory():
    # Black's corner has an eye on A1, and shares C1 with White's group, whose eye is E1.
    rows = [".O.OX.X", "OOOOXX.", "OOOOXXX", "OOOOXXX", "OOOXXXX", "XXXOOOX", ".X.O.OX"]
    marks = zip(itertools.product("abcdefg", repeat=2), "".join(rows), strict=True)
    stones = [f"A{'BW'[mark == 'O']}[{x}{y}]" for (y, x), mark in marks if mark != "."]
    [record] = parse_sgf(f"(;SZ[7]RU[Japanese];{';'.join(stones)})".encode())
    assert moves_in(7, record.seki_eyes()) == [0, 4]
    assert record.score() == 0  # two eyes each, outside the seki


def test_hints_from_moves_and_from_files(finished):
    positions = ["start", "c3, pass", f"{finished}:0"]
    start, passed, from_file = tdplay.hint("go5", positions, player="default:simulations=50")
    assert start.plays[0].play == "C3"
    assert passed.record()["to_move"] == "black"
    assert from_file.plays[0].lead == pytest.approx(6.5, abs=2)


def test_analysis_finds_the_blunder(tmp_path):
    (path := tmp_path / "blunder.sgf").write_text("(;SZ[5]KM[7];B[aa];W[cc])")
    report = analyze_sgf(path).record()
    assert (report["games"], report["moves"], report["area_score"]) == (1, 2, -7)
    assert [(move["number"], move["best"]) for move in report["records"][0]["mistakes"]] == [
        (1, "C3")
    ]


def test_the_levels_are_players_and_the_higher_one_wins():
    result = tdplay.match("go7", "advanced", "beginner", 6, seed=1, threads=1)
    assert result.score == 1


def test_a_td_net_with_shapes_learns_and_gives_hints(tmp_path):
    options = {"features": "shapes", "hidden": 16, "plies": 1, "games": 600, "eval_every": 0}
    run = tdplay.train("go4:komi=0.5", "td", out=tmp_path, seed=1, threads=1, **options)
    assert tdplay.match("go4:komi=0.5", run.model, "random", 100, seed=1, threads=1).score > 0.7
    assert len(tdplay.hint("go4:komi=0.5", "B2", player=run.model).plays) == 16
