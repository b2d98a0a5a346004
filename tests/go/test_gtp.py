import contextlib
import shlex
import shutil
import sys

import pytest

import tdplay
from tdplay.engines.gtp_protocol import Clock
from tdplay.families.go.gtp_server import GtpServer
from tdplay.families.go.player import move_by
from tdplay.games.go.record import Record
from tdplay.selfplay.players.protocol import PlayerFault


@pytest.fixture
def ask():
    with contextlib.closing(GtpServer("default:simulations=50")) as server:
        yield lambda *lines: ["".join(server.reply(line)) for line in lines][-1]


def test_answers_have_the_protocols_form(ask):
    assert ask("7\tprotocol_version # why\r\n") == "=7 2\n\n"
    assert ask("  # only a comment") == ""
    assert ask("known_command lz-analyze") == "= true\n\n"
    assert ask("3 boardsize 19") == "?3 unacceptable size\n\n"


@pytest.mark.parametrize(
    "line",
    [
        *(
            "fly",
            "5",
            "play",
            "play b",
            "play red a1",
            "play b z9",
            "play b i5",
            "undo",
            "komi nan",
        ),
        *("boardsize x", "genmove", "loadsgf nowhere.sgf", "fixed_handicap 10", "lz-analyze q"),
        *("set_free_handicap a1 a1", "time_left b soon 0", "final_status_list all", "komi 1e999"),
    ],
)
def test_a_bad_command_is_refused_and_the_engine_carries_on(ask, line):
    assert ask(line).startswith("?")
    assert ask("play b e5") == "= \n\n"


def test_moves_undo_and_two_of_one_colour(ask):
    assert "occupied" in ask("boardsize 5", "play b c3", "play w c3")
    assert ask("play b b2", "undo", "undo", "genmove black") == "= C3\n\n"


def test_a_controller_may_replay_suicide_and_repetition(ask):
    assert ask("boardsize 5", "play w a2", "play w b1", "play b a1") == "= \n\n"
    assert "X" not in ask("showboard")
    ko = "b b5", "b a4", "b b3", "w c5", "w d4", "w c3", "w b4", "b c4", "w b4"
    assert [ask(f"play {move}") for move in ko] == ["= \n\n"] * len(ko)
    assert ask("genmove b") not in ("= C4\n\n", "= A1\n\n")
    assert ask("genmove w").startswith("= ")


def test_handicap(ask):
    assert ask("fixed_handicap 2") == "= C3 G7\n\n"
    assert ask("fixed_handicap 2") == "? board not empty\n\n"
    assert ask("undo").startswith("? cannot undo")
    assert ask("boardsize 5", "place_free_handicap 3") == "= B2 D4\n\n"


def test_final_score_lifts_dead_stones(ask):
    walls = [
        f"play {colour} {column}{row}" for colour, column in ("bd", "we") for row in range(1, 8)
    ]
    more = [
        "play b b2",
        "play b b6",
        "play b b4",
        "play w g2",
        "play w g4",
        "play w g6",
        "play w f4",
    ]
    assert (
        ask("boardsize 7", "komi 0.5", *walls, *more, "play w a1", "final_score") == "= B+6.5\n\n"
    )
    assert ask("final_status_list dead") == "= A1\n\n"


def test_analysis_in_leela_zeros_form(ask):
    head, info, *ending = ask("boardsize 5", "9 lz-analyze b 10").split("\n")
    assert (head, ending) == ("=9", ["", ""])
    assert info.startswith("info move C3 visits ")
    assert ask("lz-genmove_analyze b 10").endswith("\nplay C3\n\n")


@pytest.mark.parametrize("clock", [Clock(0, 0, 30), Clock(10, 5, 3), Clock(1, 1, 0)])
def test_a_clock_never_runs_out(clock):
    for empty in range(81, 0, -1):
        seconds = clock.allowance(empty)
        assert 0 < seconds < clock.left + (0 if clock.stones else clock.period)
        clock.charge(seconds)


def test_the_command_is_a_player_in_a_match():
    command = f"gtp:{shlex.quote(sys.executable)} -m tdplay gtp --player random"
    result = tdplay.match("go5:komi=0.5", "default:simulations=8", command, 2, seed=1, threads=1)
    assert (result.score, result.faults) == (1, [])


def test_an_illegal_answer_forfeits(tmp_path):
    (script := tmp_path / "always a1.py").write_text(
        "import sys\nfor line in sys.stdin: print('= A1\\n', flush=True)"
    )
    spec = f"gtp:{shlex.join([sys.executable, str(script)])}"
    with contextlib.closing(tdplay.load_player("go5", spec)) as player:
        record = Record(player.game)
        record.play(move_by(player, record))
        with pytest.raises(PlayerFault, match="illegal move 'A1'"):
            move_by(player, record)


def test_gnugo_follows_a_handicap_game():
    try:
        gnugo = tdplay.load_player("go7:handicap=2", "gnugo:level=1")
    except tdplay.InputError:
        pytest.skip("GNU Go is not installed")
    result = tdplay.match(gnugo.game, gnugo, "random", 2, seed=1, threads=1)
    assert (result.score, result.faults) == (1, [])


def test_katago_crushes_random_play_and_is_known_by_its_net(outside_data, tmp_path, monkeypatch):
    if not shutil.which("katago"):
        pytest.skip("KataGo is not installed")
    net = shutil.copy(outside_data / "go/katago/b6c96.bin.gz", tmp_path / "a: b.bin.gz")
    monkeypatch.chdir(tmp_path)
    result = tdplay.match("go7", f"katago:model={net},visits=2", "random", 2, seed=1, threads=1)
    identity = result.players[0].identity
    assert result.score == 1 and not result.faults and list(tmp_path.iterdir()) == [net]
    assert identity["maxVisits"] == 2 and str(tmp_path) not in str(identity)


def test_katago_needs_its_net_to_exist():
    with pytest.raises(tdplay.InputError, match=r"no model at .*absent"):
        tdplay.load_player("go9", r"katago:model=C:\nets/absent.bin.gz")
