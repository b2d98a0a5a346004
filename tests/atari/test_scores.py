import dataclasses
import sys
import types

import numpy as np
import pytest
import scipy.stats

from tdplay import gpu_dqn_atari as atari
from tdplay.core.errors import InputError
from tdplay.gpu_dqn_atari.emulators import Arrival
from tdplay.gpu_dqn_atari.environments import game_named
from tdplay.gpu_dqn_atari.evaluation import Score, play_games, stored_scores
from tdplay.gpu_dqn_atari.reports import compare

SCORE = Score("pong", "2015", 0.05, (3.0, 9.0, 15.0, 10.2), 1, 200_000_000, "2015", "0" * 64)


class UnevenGames:
    """One emulator's games take a step and score 1; the other's take ten and score 10."""

    count, lengths, steps = 2, np.array([1, 10]), 0

    def start(self, random):
        return None

    def step(self, actions):
        self.steps += 1
        return Arrival(None, None, self.steps % self.lengths == 0, None, self.lengths)


def test_short_games_are_not_favoured():
    player = types.SimpleNamespace(act=lambda arrival, epsilon: None)
    assert sorted(play_games(player, UnevenGames(), 5, 0, None)) == [1, 1, 1, 10, 10]


def test_the_interval_is_students():
    expected = scipy.stats.ttest_1samp(SCORE.games, 0).confidence_interval()
    assert SCORE.interval == pytest.approx(tuple(expected))
    assert dataclasses.replace(SCORE, games=(1.0,)).record()["interval"] == [None, None]


def test_each_difference_from_a_table_is_marked():
    of_2013, of_2015, of_machado = compare(SCORE)
    assert (of_2013.published.contingency, of_2015.published.sarsa) == (-17, -19)
    assert of_machado.human_normalised is None and "not training games" in of_machado.differences
    assert of_2015.differences == ()
    assert of_2015.human_normalised == pytest.approx(1)  # the human scored 9.3
    assert of_2013.differences == (
        "played under 2015",
        "trained under 2015",
        "200M frames, not 40M",
    )
    greedy = dataclasses.replace(SCORE, epsilon=0, in_training=True)
    assert compare(greedy)[1].differences == ("epsilon 0, not 0.05", "training games")


def test_a_report_gives_only_the_latest_models_scores(lamps, tmp_path):
    atari.train("pong", "linear", out=tmp_path, protocol="machado", frames=400, seed=0)
    atari.evaluate(tmp_path, "2013", games=2)
    atari.resume(tmp_path, frames=800)
    atari.evaluate(tmp_path, "2015", games=4)
    scores = [entry.score for entry in atari.report(tmp_path, games=3)]
    found = [(s.protocol, s.frames, len(s.games), s.in_training) for s in scores]
    assert found == [
        ("machado", 800, 3, False),
        ("2015", 800, 4, False),
        ("machado", 800, 32, True),
    ]
    assert len(stored_scores(tmp_path)) == 3


def test_a_stored_score_of_version_1_opens(repository):
    assert stored_scores(repository / "tests" / "stored" / "atari") == [SCORE]


@pytest.mark.parametrize("games", ["[]", '["many"]', "[NaN]", "null"])
def test_a_damaged_score_is_named(tmp_path, games):
    SCORE.save(tmp_path)
    (path,) = (tmp_path / "scores").iterdir()
    path.write_text(path.read_text().replace('"seed"', f'"games": {games}, "seed"'))
    with pytest.raises(InputError, match="is damaged"):
        stored_scores(tmp_path)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py.roms", None)
    with pytest.raises(InputError, match=r"needs the atari extra: run .*install"):
        game_named("pong")
