"""The shipped backgammon model, where self-play from the opening seldom goes."""

import pytest

import tdplay
from tdplay.games.backgammon.board import Board

# A full outside prime before a straggler. GNU Backgammon and Open Sage both give it over 80%.
PRIMES = ["f38AACDAtm1ABQ", "f38AACAA27ZBBQ", "f38AACAAbNumAg"]


@pytest.mark.parametrize("position", PRIMES)
def test_a_full_outside_prime_is_winning(position):
    hint = tdplay.hint("backgammon", position, player="default:ply=1", cubeless=True).record()
    assert hint["win"] > 0.8


def test_it_keeps_the_prime_and_brings_the_spares_round():
    hint = tdplay.hint("backgammon", PRIMES[1], dice="62", player="default:ply=1").record()
    side = Board.from_id(hint["plays"][0]["after"]).other
    assert any(min(side[front : front + 6]) > 1 for front in range(1, 20))


def test_its_record_has_every_stage():
    first, *_ = stages = tdplay.load_model("default").stages()
    assert first["settings"]["initial"] is None
    for stage in stages:  # each ran to its end
        games, minutes = stage["settings"]["games"], stage["settings"]["minutes"]
        assert stage["games"] == games if games else stage["seconds"] >= 60 * minutes
