import json
import time

import numba
import numpy as np
import pytest
from numba.extending import overload

import tdplay
from tdplay import InputError, Player
from tdplay.games.backgammon.mat_reader import read_mat
from tdplay.games.go.record import Record
from tdplay.selfplay.agent import load_agent
from tdplay.selfplay.matches.pairings import Pace, play_game
from tdplay.selfplay.players.protocol import RESIGN
from tdplay.selfplay.players.specs import parse_spec


class Fixed(Player):
    def __init__(self, choice):
        self.choice, self.name = choice, f"always {choice}"

    def choose(self, turn):
        return self.choice


class Asked(Player):
    """Hides a player from the compiled loop."""

    def __init__(self, spec):
        self.inner = tdplay.load_player("backgammon", spec)

    def choose(self, turn):
        return self.inner.choose(turn)


@pytest.fixture
def weak(untrained, tmp_path):
    untrained(0).save(path := tmp_path / "a weak net.safetensors")
    return path


def cubeless(first, second, games, **options):
    return tdplay.match("backgammon", first, second, games, cubeless=True, **{"seed": 1} | options)


def scores(result):
    return result.games, result.score, result.interval, result.raw_score


def test_a_player_against_itself_scores_exactly_nothing(weak):
    result = cubeless(weak, weak, 20, luck=True, judge=weak)
    assert (result.score, result.raw_score, result.share) == (0, 0, 0.5)


def test_the_result_depends_on_the_seed_and_not_on_threads_or_compiling(weak):
    alone = cubeless("default:ply=1", weak, 41, threads=1)
    assert scores(cubeless("default:ply=1", weak, 41, threads=3)) == scores(alone)
    assert scores(cubeless(Asked("default:ply=1"), Asked(weak), 41, luck=False)) == scores(alone)
    assert scores(cubeless("default:ply=1", weak, 41, seed=2)) != scores(alone)
    assert alone.games == 41 and alone.score > 1


def test_nets_with_different_inputs_can_meet(untrained, tmp_path):
    untrained(0, "expert").save(expert := tmp_path / "expert.safetensors")
    result = cubeless(expert, "default:ply=1", 10)
    assert scores(cubeless(Asked(expert), "default:ply=1", 10, luck=False)) == scores(result)
    assert result.score < -1


def test_luck_adjustment_is_unbiased_even_with_a_judge_that_knows_nothing(weak):
    result = cubeless("random", "random", 200, judge=weak)
    assert result.score != result.raw_score
    assert result.interval[0] < 0 < result.interval[1]


def test_a_good_judge_narrows_the_interval():
    result = cubeless("default:ply=1", "pubeval", 60)
    assert result.judge == "default" and not result.faults
    assert result.margin < (result.raw_interval[1] - result.raw_interval[0]) / 2 / 2.5
    assert result.raw_interval[0] < result.score < result.raw_interval[1]
    assert all(player.cpu_seconds_per_decision > 0 for player in result.players)


def test_saved_games_add_up_to_the_raw_score(weak, tmp_path):
    result = cubeless(weak, "random", 6, save=tmp_path / "games")
    points = 0
    for path in (tmp_path / "games").iterdir():
        record = read_mat(path)[0].record
        game = record.games[0]
        points += game.points * (-1 if record.names[game.winner] == "random" else 1)
    assert points == pytest.approx(6 * result.raw_score)
    with pytest.raises(InputError, match="not empty"):
        cubeless(weak, "random", 6, save=tmp_path / "games")


def test_extra_turns_go_to_the_right_player(nim, tmp_path):
    # Taking two moves again, so the beginner takes all 21 stones; taking one, it hands them over.
    result = tdplay.match(nim, Fixed(1), Fixed(0), 2, opening=0, save=tmp_path)
    begun_by_two, begun_by_one = (json.loads(p.read_text()) for p in sorted(tmp_path.iterdir()))
    assert [turn["player"] for turn in begun_by_two["turns"]] == [0] * 11
    assert [turn["player"] for turn in begun_by_one["turns"]] == [0] + [1] * 10
    assert (begun_by_two["points"], begun_by_one["points"], result.score) == (1, -1, 1)


def test_deterministic_players_get_varied_openings_that_each_pair_shares(nim, tmp_path):
    tdplay.match(nim, Fixed(1), Fixed(0), 40, seed=1, save=tmp_path)
    games = [json.loads(path.read_text())["turns"] for path in sorted(tmp_path.iterdir())]
    openings = [tuple(turn["id"] for turn in turns[:10]) for turns in games]
    assert openings[::2] == openings[1::2] and len(set(openings)) >= 19


def test_no_game_of_go_repeats_a_position():
    game = tdplay.load_game("go2")
    players = [tdplay.load_player(game, "random")] * 2
    trails = [play_game(game, players, seed) for seed in range(150)]
    for trail in trails:
        record = Record.of_moves(game, trail.moves)  # refuses a repetition
        assert trail.cut_off or np.sign(record.area_score()) == trail.points
    assert max(len(trail.moves) for trail in trails) > 10


def test_an_illegal_choice_forfeits_by_name_and_resigning_is_no_fault(nim):
    result = tdplay.match(nim, Fixed(7), Fixed(0), 4, opening=0)
    assert (result.games, result.score, result.players[0].forfeits) == (4, 0, 4)
    assert "always 7 chose 7" in result.record()["faults"][0]["cause"]
    result = tdplay.match(nim, Fixed(0), Fixed(RESIGN), 4, opening=0)
    assert (result.score, result.faults) == (1, [])


def test_an_sprt_stops_at_the_same_game_on_any_threads(nim):
    one, many = (
        tdplay.match(nim, Fixed(1), "random", sprt=(0, 20), seed=3, threads=n) for n in (1, 3)
    )
    assert one.sprt["accepted"] == 20 and one.games < 200
    assert (scores(one), one.sprt) == (scores(many), many.sprt)


@pytest.mark.parametrize("first", [Fixed(0), "random"], ids=["asked", "compiled"])
def test_nothing_is_counted_past_an_sprts_stop(nim, tmp_path, monkeypatch, first):
    short = tmp_path / "nim.py"
    short.write_text(nim.read_text().replace("feature_count=1", "feature_count=1, max_turns=15"))
    monkeypatch.setattr(Pace, "next_games", lambda pace, left: min(left, 500))
    stopped = tdplay.match(short, first, "random", sprt=(200, 400), seed=3, threads=1)
    fixed = tdplay.match(short, first, "random", stopped.games, seed=3, threads=1)
    assert stopped.games < 500 and 0 < stopped.cut_off == fixed.cut_off == stopped.draws
    assert [one.decisions for one in stopped.players] == [one.decisions for one in fixed.players]


def test_compiling_is_not_thinking(nim, monkeypatch):
    clock = [0.0]
    for name in ("perf_counter", "thread_time"):
        monkeypatch.setattr(time, name, lambda: clock[0])

    def slow_to_compile(): ...

    @overload(slow_to_compile)
    def _():
        clock[0] += 1000
        return lambda: 0

    compiled = numba.njit(lambda: slow_to_compile())

    class Compiling(Player):
        def choose(self, turn):
            clock[0] += 1
            return compiled()

    report = tdplay.match(nim, Compiling(), "random", 2, seed=1, threads=1).players[0]
    assert clock[0] > 1000
    assert (report.seconds_per_decision, report.cpu_seconds_per_decision) == pytest.approx((1, 1))


@pytest.mark.parametrize(
    ("game", "one", "same", "other"),
    [
        ("backgammon", "ply=1", "ply=1.0,bearoff=True,filters=true", "ply=1,bearoff=false"),
        ("backgammon", "ply=2", "width=8 4 3,ply=2,inner_width=1", "ply=2,width=8 4 2"),
        ("backgammon", "time=1", "time=1.00", "time=1,ply=1"),
        ("go5", "", "simulations=8000,time=0.9,cleanup=true", "simulations=8000"),
    ],
)
def test_an_option_at_its_default_makes_no_other_player(game, one, same, other):
    one, same, other = (
        tdplay.load_player(game, f"default:{options}").identity() for options in (one, same, other)
    )
    assert one == same != other


def test_the_compiled_loop_uses_the_bear_off_table_unless_told_not_to(weak):
    plain, spelled = (cubeless(spec, "random", 60) for spec in (weak, f"{weak}:bearoff=true"))
    assert scores(plain) == scores(spelled)
    game = tdplay.load_game("backgammon")
    for option in ("true", "false"):
        spec = f"{weak}:bearoff={option}"
        player, agent = tdplay.load_player(game, spec), load_agent(game, spec)
        trail = play_game(game, [player, player], seed=1)
        turns = list(zip(trail.positions, trail.chances, trail.positions[1:], strict=False))[-12:]
        for position, chance, after in turns:
            equities = {
                choice.after.tobytes(): choice.equity for choice in agent.rank(position, chance)
            }
            assert equities[after.tobytes()] == pytest.approx(max(equities.values()), abs=1e-4)


@pytest.mark.parametrize("length", [None, 3])
def test_play_with_the_cube_is_mirrored_within_a_pair(length, tmp_path):
    player = "default:ply=1"
    result = tdplay.match("backgammon", player, player, 6, to=length, seed=1, save=tmp_path)
    assert result.score == pytest.approx(0.5 if length else 0) and result.judge
    records = [read_mat(path)[0].record for path in tmp_path.iterdir()]
    assert any(
        act.kind == "double" for one in records for game in one.games for act in game.actions
    )
    assert all((record.winner is not None) == bool(length) for record in records)


@pytest.mark.parametrize(
    ("spec", "parsed"),
    [
        ("GnuBG:ply=3, Timeout = 5", ("gnubg", {"ply": "3", "timeout": "5"})),
        ("default:ply=3:name=deep", ("default", {"ply": "3", "name": "deep"})),
        (r"C:\runs\a b:ply=2", (r"C:\runs\a b", {"ply": "2"})),
        ("gtp:engine --set a=1,b=2:timeout=3", ("gtp:engine --set a=1,b=2", {"timeout": "3"})),
    ],
)
def test_specs_split_into_a_name_and_options(spec, parsed):
    assert parse_spec(spec) == parsed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("backgammon", "randon", "random"), "did you mean random"),
        (("backgammon", "random:ply=2", "random"), "option for random"),
        (("backgammon", "default:3", "random"), "cannot read the options"),
        (("backgammon", "runs/none", "random"), "no model file or run folder"),
        (("backgammon", "gnugo", "random"), "gnugo does not play backgammon"),
        (("go5", "pubeval", "random"), "pubeval does not play go5"),
        (("backgammon", "random", "random", 0), "`games`"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        tdplay.match(*arguments)


def test_the_command_prints_the_contracts_keys(tdplay_command, weak):
    arguments = ("backgammon", weak, "random", "--games", 10, "--seed", 1, "--json")
    record = json.loads(tdplay_command("match", *arguments).stdout)
    expected = cubeless(weak, "random", 10)
    assert (record["games"], record["score"], tuple(record["interval"])) == scores(expected)[:3]
