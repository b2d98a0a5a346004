"""The cube and the score, against endings solved by plain recursion and known take points."""

import functools

import numpy as np
import pytest

from tdplay import load_game
from tdplay.games import steps
from tdplay.games.backgammon import bearoff, cube, endings
from tdplay.games.backgammon.board import Board, chance_of
from tdplay.games.backgammon.ids import START, Owner
from tdplay.games.backgammon.rules import ROLLS
from tdplay.games.backgammon.situation import Situation
from tdplay.games.backgammon.stakes import EFFICIENCIES, match_chance, stakes_of
from tdplay.selfplay.agent import load_agent
from tests.reference import model_player, winning_chance

GAME = load_game("backgammon")


def board(own, other):
    """From the points on which each side's checkers stand."""
    return Board(*((15 - len(side), *map(side.count, range(1, 26))) for side in (own, other)))


@pytest.fixture(scope="module")
def agent(random_model):
    return model_player(GAME, random_model(GAME), {"ply": 7, "filters": False})


def payoff(s, points):
    """In money, or as a chance of winning the match less a half."""
    if not s.length:
        return s.cube * (np.sign(points) if s.jacoby and s.cube == 1 else points)
    own, other = s.away
    left = (own - s.cube * points, other) if points > 0 else (own, other + s.cube * points)
    return winning_chance(*left, post_crawford=1 in s.away) - 0.5


@functools.cache
def rolling(s):
    if not s.length and s.cube > 1 and (s.cube > 2 or s.jacoby):  # for money, it only scales
        return s.cube / 2 * rolling(s.changed(cube=2, jacoby=False))
    if (result := steps.result(GAME, s.position())) >= 0:
        return payoff(s, int(GAME.worth[result]))
    return sum(
        probability * max(-solved(s.after(Board.of(after))) for after in afters)
        for chance, probability in enumerate(steps.chances(GAME, s.position()))
        for afters in [steps.successors(GAME, s.position(), chance)[0]]
    )


def solved(s):
    if s.board.is_finished() or s.owner == Owner.OTHER or s.crawford or s.cubeless:
        return rolling(s)
    return max(rolling(s), min(rolling(s.taken()), payoff(s, 1)))


STAKES = {
    "money": {},
    "cubeless": {"cubeless": True},
    "own cube": {"cube": 2, "owner": Owner.OWN},
    "their cube": {"cube": 4, "owner": Owner.OTHER},
    "jacoby": {"jacoby": True},
    "long match": {"length": 25, "score": (3, 8)},
    "2-away 4-away": {"length": 7, "score": (5, 3)},
    "4-away 2-away": {"length": 7, "score": (3, 5)},
    "dead cube": {"length": 7, "score": (5, 1), "cube": 2, "owner": Owner.OWN},
    "crawford": {"length": 5, "score": (3, 4), "crawford": True},
    "post-crawford": {"length": 5, "score": (1, 4)},
}
ENDINGS = [board([5, 2], [6, 3]), board([2, 2, 3], [1, 3, 3]), board([2, 1, 1], [6] * 15)]


@pytest.mark.parametrize("stakes", STAKES)
@pytest.mark.parametrize("ending", ENDINGS, ids=Board.id)
def test_a_search_to_the_end_gives_the_exact_cubeful_equities(agent, ending, stakes):
    s = Situation(ending, **STAKES[stakes])
    won, lost = payoff(s, 1), payoff(s, -1)

    def normalised(amount):
        return pytest.approx((2 * amount - won - lost) / (won - lost), abs=1e-4)

    analysis = agent.cube(s)
    assert analysis.no_double == normalised(rolling(s))
    assert analysis.equity == normalised(solved(s))
    if analysis.available:
        assert analysis.double_take == normalised(rolling(s.taken()))
    for play in agent.plays(s.changed(dice=(2, 1))):
        assert play.equity == normalised(-solved(s.after(play.after)))


@pytest.mark.parametrize(
    ("own", "other", "stakes", "verdict"),
    [
        ([6], [1], {}, "Double, take"),  # 27 rolls of 36 win: exactly the take point
        ([5], [1], {}, "Double, pass"),
        ([4, 3], [1], {}, "No double, take"),
        ([1], [6] * 15, {}, "Too good, pass"),
        ([1], [6] * 15, {"jacoby": True}, "Double, pass"),
        ([6], [1], {"length": 3, "score": (2, 0)}, "Cannot double"),
        ([4, 3], [1], {"length": 3, "score": (1, 2)}, "Double, take"),
    ],
)
def test_last_roll_verdicts(agent, own, other, stakes, verdict):
    assert agent.cube(Situation(board(own, other), **stakes)).verdict == verdict


@pytest.mark.parametrize("gammons", [0.0, 0.3])
def test_a_leaf_follows_janowskis_money_formulas(gammons):
    wins, (own, other) = 0.6, EFFICIENCIES[cube.CONTACT]
    row = np.zeros(13, np.float32)
    row[6:] = np.nan  # as from a net that has not learnt the cube
    row[1:4] = wins * gammons, wins * (1 - gammons), 1 - wins
    stakes_of(Situation(owner=Owner.OWN, cube=2)).appraise(GAME, START.position(), 0, row)
    dead = wins * (1 + gammons) - (1 - wins)
    assert row[6] == pytest.approx(dead + own * wins / 2, abs=0.003)
    assert row[cube.column_of(1, 1)] / 2 == pytest.approx(dead - other * (1 - wins) / 2, abs=0.003)


def test_a_learnt_cube_serves_money_and_not_matches():
    def appraised(premiums, **stakes):
        row = np.array([0, 0.1, 0.5, 0.4, 0, 0, *premiums, 0, 0, 0], np.float32)  # cubeless: 0.3
        stakes_of(Situation(**stakes)).appraise(GAME, START.position(), 0, row)
        return row[6:9].tolist()

    learnt = [0.2, -0.1, 0.1, 0.05]  # owned, against, centred, and centred under Jacoby
    assert appraised(learnt) == pytest.approx([0.4, 1.0, 0.4])
    assert appraised(learnt, jacoby=True) == pytest.approx([0.35, 1.0, 0.4])
    assert appraised(learnt, cube=8, owner=Owner.OTHER) == pytest.approx([0.2, 1.0, 0.4])
    assert appraised(learnt, cubeless=True)[0] == pytest.approx(0.3)
    assert appraised(learnt, length=25) == appraised([np.nan] * 4, length=25)


def test_a_learnt_equity_passes_a_point_only_by_gammons():
    row = np.array([0, 0, 0.99, 0.01, 0, 0, 0.05, 0, 0.05, 0.05, 0, 0, 0], np.float32)
    stakes_of(Situation()).appraise(GAME, START.position(), 0, row)
    assert row[6] == 1


def test_plays_that_tie_because_the_opponent_cashes_go_by_cubeless_equity():
    lost = Situation(board([11, 11, *[6, 5, 4] * 3, 3, 3, 2, 2], [6, 4, 3, 2, 1] * 3), dice=(2, 1))
    plays = [play for play in load_agent(GAME, "default:ply=3").plays(lost) if play.plies == 3]
    cubeless = [play.probabilities.win for play in plays]  # no gammon is left
    assert len(plays) > 2 and [play.equity for play in plays] == pytest.approx([-1] * len(plays))
    assert cubeless == sorted(cubeless, reverse=True)


def test_a_race_that_cannot_be_lost_is_a_certain_win():
    agent = load_agent(GAME, "default:ply=1")
    far = [16] * 6 + [12] * 9
    decided = Situation(board([3, 3, 2, 2, 1, 1], far), cubeless=True)
    assert agent.evaluate(decided).probabilities.win == pytest.approx(1, abs=1e-6)
    assert agent.evaluate(decided.after(decided.board.flipped())).probabilities.win == 0


def test_the_bounds_on_a_bear_offs_rolls_hold_for_every_board():
    table = bearoff.bearoff_table()
    assert table.first_off[:, endings.MOST_ROLLS_FOR_FIRST_OFF].min() == 1
    for counts in np.random.default_rng(0).multinomial(15, np.ones(7) / 7, 500):
        low = int(sum(count << 4 * point for point, count in enumerate(counts)))
        chances, bounds = table.all_off[bearoff.index_of(low)], endings._prospects(table, low, 0)
        assert chances[min(bounds.most_to_finish, 31)] == pytest.approx(1, abs=1e-6)
        assert chances[bounds.fewest_to_finish - 1] == 0


@pytest.mark.parametrize(
    ("own", "other", "chances", "equity"),
    [
        ([12] * 15, [1, 1], (0, 0, 0, 1, 0), -2),  # too far from home to save the gammon
        ([1] * 15, [9] * 15, None, None),  # the first roll saves it
        ([3, 2, 1], [9] * 3 + [5] * 9, (1, 0, 0, 0, 0), 1),
    ],
)
def test_what_is_certain_in_a_race_is_exact_whatever_the_net(agent, own, other, chances, equity):
    s = Situation(board(own, other), cube=2, owner=Owner.OTHER)
    found = agent.fork(ply=1).evaluate(s)
    assert found.probabilities.lose_backgammon == 0
    if chances:
        assert (found.probabilities, found.equity) == (chances, equity)
    else:
        assert found.probabilities.lose_gammon == 0


def test_under_jacoby_a_certain_gammon_is_one_point_until_the_cube_is_turned():
    s = Situation(board([12] * 15, [1, 1]), jacoby=True)
    assert load_agent(GAME, "default:ply=1").cube(s).no_double == -1


@pytest.mark.parametrize("plies", [1, 3])
@pytest.mark.parametrize("dice", [(6, 5), (2, 1)])
def test_a_hopeless_side_still_runs_for_home(plies, dice):
    s = Situation(board([12, 11, 8, 7, *[6] * 11], [1]), dice=dice)
    after = load_agent(GAME, f"default:ply={plies}").best_play(s).after.other
    assert sum(after[7:]) == 2 and after[6] == 13


SHORT = [board([6, 5, 2], [6, 4, 3]), board([1] * 7, [2, *[1] * 6]), *ENDINGS[:2]]


@pytest.mark.parametrize("stakes", ["money", "cubeless", "own cube", "their cube", "jacoby"])
@pytest.mark.parametrize("ending", SHORT, ids=Board.id)
def test_the_two_sided_table_agrees_with_plain_recursion(agent, ending, stakes):
    s = Situation(ending, **STAKES[stakes])
    analysis = agent.fork(ply=1).cube(s)
    assert analysis.no_double == pytest.approx(rolling(s) / s.cube, abs=1e-4)
    if analysis.available:
        assert analysis.double_take == pytest.approx(rolling(s.taken()) / s.cube, abs=1e-4)


def test_at_a_long_match_score_the_table_implies_the_cubes_efficiency(agent):
    """At 25-away each, a low cube is nearly as for money."""
    for ending in SHORT:
        money, match = (agent.fork(ply=1).cube(Situation(ending, length=n)) for n in (0, 25))
        assert match.double_take == pytest.approx(money.double_take, abs=0.03)
        assert match.no_double == pytest.approx(money.no_double, abs=0.03)


@pytest.mark.parametrize(
    ("position", "double_take"),
    [
        ("PwAAgB8AAAAAAA", 1.151),
        ("/wAAAP4BAAAAAA", 0.917),
        ("NwAAwBoAAAAAAA:UQkAAAAAAAAE", 1.086),
        ("bQAAgB0AAAAAAA", 1.074),
    ],
)
def test_textbook_bear_off_cubes(position, double_take):
    analysis = load_agent(GAME, "default:ply=3").cube(Situation.parse(position))
    assert analysis.double_take == pytest.approx(double_take, abs=0.001)


def test_five_rolls_each_is_no_redouble():
    five_rolls = Situation.parse("/wMAAPgfAAAAAA:UQkAAAAAAAAE")
    assert load_agent(GAME, "default:ply=3").cube(five_rolls).verdict == "No double, take"


def test_checker_play_follows_the_score(agent):
    s = Situation(board([3, 3, 2], [24] + [6] * 14), dice=(2, 1))
    for length in (0, 1):
        plays = agent.fork(ply=2).plays(s.changed(length=length, cubeless=True))
        for play in plays:
            chances = play.probabilities
            gammons = sum(chances[1:3]) - sum(chances[3:])
            expected = 2 * chances.win - 1 + (0 if length else gammons)
            assert play.equity == pytest.approx(expected, abs=1e-5)


def test_the_leader_takes_an_automatic_redouble_into_account(agent):
    s = Situation(length=9, score=(7, 2))
    analysis = agent.fork(ply=1).cube(s)
    chances = analysis.probabilities
    lost_once = chances.lose - chances.lose_gammon  # a gammon on a 4-cube loses the match
    at_four = chances.win + lost_once * winning_chance(2, 3)
    assert match_chance(s, analysis.double_take) == pytest.approx(at_four, abs=1e-4)


@pytest.mark.parametrize("opening", [False, True])
def test_luck_averages_to_nothing(agent, opening):
    s = Situation(length=7, score=(2, 4), opening=opening)
    odds = steps.chances(GAME, s.position())
    lucks = [agent.luck(s.changed(dice=dice)) for dice in ROLLS[: len(odds)]]
    assert odds @ lucks == pytest.approx(0, abs=1e-6)
    assert lucks[chance_of((3, 1))] != 0


def test_the_quick_one_ply_choice_is_the_top_of_the_ranking():
    shipped, position = load_agent(GAME, "default:ply=1"), steps.start(GAME)
    for turn in range(40):
        best, ranked = shipped.best(position, turn % 15), shipped.rank(position, turn % 15)
        listed = next(choice for choice in ranked if choice.move == best.move)
        assert np.array_equal(best.after, listed.after)
        assert best.value == pytest.approx(listed.value, abs=1e-5)
        assert best.equity == pytest.approx(ranked[0].equity, abs=1e-5)
        position = best.after


def test_the_play_that_was_made_is_searched_in_full(agent):
    selective, s = agent.fork(ply=2, filters=True), Situation(dice=(4, 3))
    worst = selective.plays(s)[-1]
    again = {play.after: play for play in selective.plays(s, include=worst.after)}
    assert (worst.plies, again[worst.after].plies) == (1, 2)


@pytest.mark.parametrize("other", [[1], [6] * 14])
def test_in_a_decided_game_checkers_are_still_borne_off(agent, other):
    s = Situation(board([4, 3, 2], other), dice=(3, 2))
    for plies in (1, 2):
        assert agent.fork(ply=plies).best_play(s).after == board(other, [4])
