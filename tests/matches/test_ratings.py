import csv
import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tdplay
from tdplay import InputError
from tdplay.core.intervals import Z_95
from tdplay.selfplay.ratings.results import Results
from tdplay.selfplay.statistics import ELO_PER_LOG_ODDS, elo_of, share_of

CLEAN = "first,second,score\nAnn,Bob Jr,1\nBob Jr,Cy,0.5\nCy,Ann,1\nAnn,Cy,1\nBob Jr,Ann,1\n"


def rated(tmp_path, text, **options):
    (tmp_path / "results.csv").write_bytes(text.encode())
    return tdplay.rate(tmp_path / "results.csv", **options)


def test_baseball_ratings_equal_agrestis(outside_data):
    path = outside_data / "elo" / "baseball1987.csv"
    ratings = tdplay.rate(path, anchor="Baltimore")
    assert [round(team.elo, 1) for team in ratings] == [274.7, 249.5, 224.9, 216.7, 192.4, 118.8, 0]
    assert all(57 < (team.interval[1] - team.elo) / Z_95 < 60 for team in ratings.players[:-1])
    home = tdplay.rate(path, first_move=True).first_move
    assert round(home.mean / ELO_PER_LOG_ODDS, 4) == 0.3023


def test_two_players_are_as_far_apart_as_their_score_says_and_draws_narrow_the_interval():
    games = [("a", "b", 1)] * 136 + [("a", "b", 0)] * 96 + [("b", "a", 0.5)] * 111
    ratings = tdplay.rate(games, anchor="b")
    assert ratings["a"].elo == pytest.approx(elo_of(191.5 / 343))
    assert ratings["a"].interval[1] - ratings["a"].elo == pytest.approx(30.43, abs=0.1)
    assert ratings.superiority("a", "b") == pytest.approx(
        (1 + math.erf(40 / 464**0.5)) / 2, abs=1e-3
    )


@given(st.lists(st.tuples(st.permutations("abcde"), st.sampled_from([0, 0.5, 1])), min_size=1))
def test_any_results_give_finite_ratings_whatever_their_order_or_viewpoint(games):
    rows = [(names[0], names[1], score) for names, score in games]
    ratings = tdplay.rate(rows)
    mirrored = tdplay.rate([(second, first, 1 - score) for first, second, score in rows[::-1]])
    for player in ratings:
        assert player.interval[0] < player.elo < player.interval[1] < math.inf
        assert mirrored[player.name].interval == pytest.approx(player.interval, abs=1e-3)


def test_intervals_cover_planted_ratings_with_draws_and_paired_openings():
    generator, elos, covered = np.random.default_rng(0), [0, 40, 90, 150], 0
    sides = np.array(list(itertools.combinations(range(4), 2))).repeat(20, axis=0)
    expected = np.array([share_of(elos[one] - elos[other]) for one, other in sides])
    first, second = sides.ravel(), sides[:, ::-1].ravel()
    pairs = np.arange(len(first)).reshape(-1, 2)
    for _ in range(500):
        edge = generator.choice([-0.2, 0.2], (len(sides), 1))  # the opening favours one seat
        mean, toss = (np.c_[expected, 1 - expected] + edge).ravel(), generator.random(len(first))
        score = ((toss < mean - 0.09) + (toss < mean + 0.09).astype(float)) / 2
        results = Results(list("abcd"), first, second, score, np.ones(len(first)), pairs=pairs)
        ratings = tdplay.rate(results, anchor="a")
        for name, elo in zip("bcd", elos[1:], strict=True):
            covered += ratings[name].interval[0] < elo < ratings[name].interval[1]
    assert 0.93 <= covered / 1500 <= 0.97


def test_an_unbeaten_player_is_finite_and_flagged():
    games = [("a", "b", 1), ("b", "a", 1), ("b", "c", 0.5)] * 5 + [("z", "a", 1)] * 10
    ratings = tdplay.rate(games, anchor="a")
    assert {player.name: player.flag for player in ratings if player.flag} == {"z": "unbeaten"}
    assert ratings["z"].elo == pytest.approx(elo_of(10.5 / 11), abs=0.01)
    assert ratings["b"].elo == pytest.approx(0, abs=0.01)


def test_groups_that_never_met_are_kept_apart():
    ratings = tdplay.rate([("a", "b", 0.5), ("b", "c", 0.5), ("x", "y", 0.5)], anchor="a")
    assert [player.group for player in ratings] == [1, 1, 1, 2, 2]
    assert ratings.superiority("a", "x") is None
    assert any("never met" in note for note in ratings.notes())


def test_a_first_move_term_needs_seats_that_alternate():
    with pytest.raises(InputError, match="first move"):
        tdplay.rate([("a", "b", 1), ("a", "b", 0)], first_move=True)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace("0.5", "0,5").replace("\n", "\r\n"),
        "Club night;;\n\n" + CLEAN.replace(",", "\t").replace("\n", "\n\t\t\n \n"),
        CLEAN.replace("first,second,score", '"First" , SECOND,Score ').replace("0.5", "½"),
        CLEAN.replace("Bob Jr", "Bob\xa0 Jr", 1).replace("0.5", "5E-01"),
        CLEAN.replace(",1\n", ",1-0\n").replace("Cy,Ann", "first,second,score\nCy , Ann"),
        "\n".join(f"{n},{line},x" for n, line in enumerate(CLEAN.splitlines())).replace("\n", "\r"),
        "first,second,first_wins,draws,second_wins\nAnn,Bob Jr,1,,1\nBob Jr,Cy,0,1,0\nCy,Ann,1,0,1",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_ratings(tmp_path, text):
    assert rated(tmp_path, text).record() == rated(tmp_path, CLEAN).record()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "Ann,Cy,2\n", "line 7: the score is '2'"),
        (CLEAN + "Ann,Cy\n", "line 7: a column is missing"),
        (CLEAN + "Ann,Cy,0,5\n", "line 7: it has more cells"),
        (CLEAN + ",Cy,1\n", "name is missing"),
        (CLEAN + "ANN,Cy,1\n", "differ only in case"),
        (CLEAN + "Cy,Cy,1\n", "plays itself"),
        ("Ann,Cy,1\n", "no header"),
        ("first,second,score\n", "no results"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        rated(tmp_path, text)


def test_names_stay_text_in_every_output(tmp_path, tdplay_command):
    names = ["=1+1", "[red]a|b<i>", "\x1b[2J$\\x$"]
    with (tmp_path / "results.csv").open("w", newline="") as file:
        rows = [(*pair, 1) for pair in itertools.permutations(names, 2)]
        csv.writer(file).writerows([("first", "second", "score"), *rows])
    saves = [f"--save=table.{suffix}" for suffix in ("csv", "md", "json", "png")]
    shown = tdplay_command("rate", "results.csv", *saves).stdout
    assert "[red]a|b<i>" in shown and "\x1b" not in shown
    table = list(csv.reader((tmp_path / "table.csv").read_text().splitlines()))
    assert not any(cell.startswith("=") for row in table for cell in row)
    assert r"\[red\]a\|b\<i\>" in (tmp_path / "table.md").read_text()
    stored = json.loads((tmp_path / "table.json").read_text())
    assert {rating["name"] for rating in stored["ratings"]} == set(names)
    assert (tmp_path / "table.png").read_bytes().startswith(b"\x89PNG")
