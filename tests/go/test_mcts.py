from typing import NamedTuple

import numpy as np
import pytest

from tdplay import GameSpec, load_game
from tdplay.games import steps
from tdplay.games.go.notation import parse_move
from tdplay.games.go.record import Record
from tdplay.search.mcts import TreeSearch, Tuning
from tdplay.search.mcts.kernels import MEASURES


class DiceNim(NamedTuple):
    """Take 1 to 2 or, on a lucky toss, 1 to 3 counters. Whoever takes the last one wins."""

    counters: int

    players = 2
    worth = (1.0, -1.0)

    @property
    def spec(self):
        return GameSpec("dice-nim", width=1, max_successors=3, feature_count=1, max_chances=2)

    def start(self, position):
        position[0] = self.counters

    def chances(self, position, probabilities):
        probabilities[0], probabilities[1] = 0.75, 0.25
        return 2

    def successors(self, position, chance, out, moves):
        count = min(2 + chance, position[0])
        for i in range(count):
            out[i, 0], moves[i] = position[0] - i - 1, i + 1
        return count

    def result(self, position):
        return 1 if position[0] == 0 else -1


def exact_value(counters):
    if counters == 0:
        return -1
    moves = [-exact_value(counters - take) for take in (1, 2, 3) if take <= counters]
    return 0.75 * max(moves[:2]) + 0.25 * max(moves)


def blind_guide(positions):
    return np.zeros((len(positions), MEASURES)), np.zeros((len(positions), 5), np.float32)


def test_playouts_find_the_exact_value_of_a_game_of_chance():
    search = TreeSearch(DiceNim(7))
    search.look_at(steps.start(search.game)[None], chance=1)
    assert search.run(100_000) == 100_000
    best = search.lines()[0]
    assert best.move == max((1, 2, 3), key=lambda take: -exact_value(7 - take))
    assert abs(best.equity + exact_value(7 - best.move)) < 0.03


def test_playouts_open_3x3_in_the_centre():
    search = TreeSearch(load_game("go3"))
    search.look_at(Record(search.game).positions())
    search.run(20_000)
    assert search.lines()[0].move == parse_move(3, "B2")


def test_every_line_of_a_reused_tree_obeys_superko():
    game = load_game("go2")
    record, search = Record(game), TreeSearch(game, blind_guide)

    def check(node):
        for move, child, _ in search._edges(node).tolist():
            if child >= 0:
                record.play(move)  # raises if it repeats a board
                check(child)
                record.undo()

    for name in ("A1", "B2", "B1", "A2", "A1", "B1"):
        record.play(parse_move(2, name))
        search.look_at(record.positions())
        assert search.visits > 0 or len(record.moves) == 1
        search.run(300)
        check(search.tree.root)
    assert parse_move(2, "A1") not in [line.move for line in search.lines()]


def test_batches_spend_the_budget_exactly_and_a_new_game_starts_afresh():
    search = TreeSearch(load_game("go2"), blind_guide)
    record = Record.of_moves(search.game, [0])
    search.look_at(record.positions())
    assert search.run(777) == search.visits == 1 + sum(line.visits for line in search.lines())
    assert not search.tree.nodes["waiting"][: search.tree.used[0]].any()
    search.look_at(Record.of_moves(search.game, [1]).positions())
    assert search.visits == 0


@pytest.mark.parametrize(("doubt", "order", "margin"), [(0, [0, 1, 2], 75), (0.5, [1, 0, 2], -5)])
def test_with_doubt_a_move_is_chosen_by_its_lower_bound_if_it_has_visits_enough(
    doubt, order, margin
):
    search = TreeSearch(load_game("go2"), blind_guide, tuning=Tuning(1.0, 0.0, doubt))
    search.look_at(Record(search.game).positions())
    search.run(50)
    edges, nodes = search._edges(search.tree.root), search.tree.nodes
    # The bounds are 0.1 - 0.05 and 0.2 - 0.1. The third is higher still, on too few visits.
    visits, means = np.array([100, 25, 16, 1, 1]), np.array([0.1, 0.2, 0.9, 0, 0])
    nodes["visits"][edges["child"]] = visits
    nodes["totals"][edges["child"], 0] = visits * means
    assert [line.move for line in search.lines()[:3]] == edges["move"][order].tolist()
    assert search.margin() == margin


def test_a_position_that_two_lines_reach_starts_from_what_the_first_found():
    asked = []

    def guide(positions):
        asked.extend(map(bytes, positions))
        return np.full((len(positions), MEASURES), 0.25), np.zeros((len(positions), 10), np.float32)

    search = TreeSearch(load_game("go3"), guide)
    search.look_at(Record(search.game).positions())
    for _ in range(3000):
        search.run(1)
    tree = search.tree
    nodes, positions = tree.nodes[: tree.used[0]], tree.positions[: tree.used[0]]
    unfinished = [bytes(p) for p in positions[nodes["edges"] > 0]]
    assert len(asked) < 0.9 * len(nodes)
    assert set(unfinished) <= set(asked)
    for index in np.flatnonzero(nodes["edges"] > 0)[::20]:
        legal = steps.successors(search.game, positions[index], 0)[1]
        assert set(search._edges(index)["move"]) <= set(legal)
