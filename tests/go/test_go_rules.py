import csv
import itertools

import numpy as np
import pytest

import tdplay
from tdplay import InputError, load_game
from tdplay.core.jit.compiler import kernel
from tdplay.core.randomness import new_stream
from tdplay.games import steps
from tdplay.games.go import rules, tactics
from tdplay.games.go.bitboard import count, nth, whole_board
from tdplay.games.go.notation import BLACK, WHITE, move_name, parse_move
from tdplay.games.go.record import IllegalMove, Record, moves_in, points_of, position_of
from tdplay.games.go.sgf import read_sgf
from tdplay.games.go.shapes import SHAPE_INPUTS, SHAPE_VALUE


def board(*rows, to_move=BLACK):
    size, marks = len(rows), "".join(reversed(rows))
    record = Record(load_game(f"go:size={size},komi=0"))
    black, white = (points_of(size, (i for i, m in enumerate(marks) if m == c)) for c in "XO")
    record.set_up(black, white, to_move)
    return record


def play(record, moves):
    for move in moves.split():
        record.play(parse_move(record.game.size, move))
    return record


def names(size, points):
    return {move_name(size, move) for move in moves_in(size, points)}


def random_positions(game, seed):
    generator, position = np.random.default_rng(seed), steps.start(game)
    for _ in range(2 * game.size**2):
        yield position
        after, _ = steps.successors(game, position)
        position = after[generator.integers(max(len(after) - 1, 1))]
        if steps.result(game, position) >= 0:
            return


@pytest.mark.parametrize("size", [2, 3, 5, 8, 9])
def test_moves_and_results_agree_with_openspiel(size):
    pyspiel = pytest.importorskip("pyspiel")
    game, generator = load_game(f"go:size={size},komi=1"), np.random.default_rng(size)
    peer = pyspiel.load_game("go", {"board_size": size, "komi": 1.0, "max_game_length": 9999})
    results = 0
    for _ in range(12):
        state, position, seen = peer.new_initial_state(), steps.start(game), set()
        while not state.is_terminal():
            after, moves = steps.successors(game, position)
            assert moves.tolist() == state.legal_actions()
            seen.add(steps.history_key(game, position))
            # OpenSpiel ends a longer repetition as a draw, where superko forbids it.
            fresh = [
                i for i, row in enumerate(after) if steps.history_key(game, row) not in seen - {0}
            ]
            chosen = generator.choice(fresh)
            state.apply_action(int(moves[chosen]))
            position = after[chosen]
        assert game.worth[steps.result(game, position)] == state.returns()[position[rules.WHITE]]
        results += steps.result(game, position) >= 0
    assert results == 12


@pytest.mark.parametrize(("size", "legal"), [(2, 57), (3, 12_675)])
def test_play_reaches_every_legal_board(size, legal):
    game = load_game(f"go{size}")
    waiting, seen = [steps.start(game)], {}
    while waiting:
        for after in steps.successors(game, waiting.pop())[0]:
            after[rules.PASSES], after[rules.KO] = 0, rules.NO_KO
            if after.tobytes() not in seen:
                seen[after.tobytes()] = steps.history_key(game, after)
                waiting.append(after)
    assert len(set(seen.values())) == legal


def test_records_have_their_known_lengths_and_scores(outside_data):
    with (outside_data / "go" / "index.csv").open() as index:
        rows = [row for row in csv.DictReader(index) if row["size"] != "19"]
    for row in rows:
        (record,) = read_sgf(outside_data / "go" / row["file"])
        assert len(record.moves) == int(row["moves"]), row["file"]
        if row["area_score"]:
            assert record.area_score() == float(row["area_score"]), row["file"]


def test_record_allows_what_the_kernels_allow():
    game = load_game("go4")
    for position in random_positions(game, 1):
        record = Record(game)
        record.frames[0].position[:] = position
        after, moves = steps.successors(game, position)
        for move, row in zip(moves.tolist(), after, strict=True):
            record.play(move)
            assert (record.last.position == row).all()
            record.undo()


def test_illegal_moves_say_why():
    record = board(".XO.", "XO.O", ".XO.", "....")
    with pytest.raises(IllegalMove, match="B3 is occupied"):
        play(record, "B3")
    with pytest.raises(IllegalMove, match="B3 retakes the ko"):
        play(record, "C3 B3")
    with pytest.raises(IllegalMove, match="A4 is suicide"):
        play(record, "A4")
    assert len(play(record, "D1 A1 B3").moves) == 4


def test_superko_forbids_a_longer_cycle():
    record = play(Record(load_game("go2")), "A1 B2 B1 A2 A1 B1")
    with pytest.raises(IllegalMove, match="superko"):
        play(record, "A1")


def test_points_that_reach_both_colours_are_nobodys():
    assert board(".X.O.", ".X.O.", ".X.O.", ".X.OO", "XX.O.").area_score() == 0
    assert board("...", ".X.", "...").area_score() == 9


def test_handicap_stones_stand_where_gtp_puts_them():
    for stones, points in [(3, "C3 G7 C7"), (5, "C3 G7 C7 G3 E5"), (6, "C3 G7 C7 G3 C5 G5")]:
        game = load_game(f"go9:handicap={stones}")
        start = Record(game).last
        assert (names(9, start.stones[BLACK]), start.to_move) == (set(points.split()), WHITE)
        assert load_game(game.spec.name) == game


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("go19", "19x19"),
        ("go:komi=x", "komi"),
        ("go:komi=nan", "finite"),
        ("go5:handicap=2", "5x5"),
    ],
)
def test_bad_rules_are_named(name, cause):
    with pytest.raises(InputError, match=cause):
        load_game(name)


def test_symmetries_commute_with_the_rules():
    game = load_game("go5")
    assert len({tuple(order) for order in game.symmetries}) == 8
    record = Record(game)
    for position in itertools.islice(random_positions(game, 2), 10, None, 6):
        own, other = rules.stones_of(position)
        for order in game.symmetries:
            turned = (points_of(5, order[moves_in(5, side)].tolist()) for side in (own, other))
            record.set_up(own, other, BLACK)
            moves = steps.successors(game, record.last.position)[1]
            record.set_up(*turned, BLACK)
            assert set(steps.successors(game, record.last.position)[1]) == set(order[moves])


def test_two_eyes_live_unconditionally_and_a_false_one_does_not():
    def safe(*rows):
        return count(tactics.life(whole_board(5), *board(*rows).last.stones)[2])

    assert safe(".X.XO", "XXXXO", "OOOOO", ".....", ".....") == 8
    assert safe(".X.XO", "XXXOO", "OOOO.", ".....", ".....") == 0


def test_a_ladder_works_until_a_stone_breaks_it():
    def doomed(far_row):
        rows = (".......", far_row, ".......", ".......", ".XO....", "..XX...", ".......")
        black, white = board(*rows).last.stones
        return tactics.ladders(whole_board(7), 0, points_of(7, [16]), white, black)

    assert [names(7, points) for points in doomed(".......")] == [{"C3"}, {"C4"}]
    assert doomed(".....O.") == (0, 0)


@kernel
def nth_move(n):
    return rules.move_of(9, nth(whole_board(9), n))


def test_nth_point():
    assert [nth_move(n) for n in range(81)] == list(range(81))


@kernel
def playout_points(game, position, stream, buffer):
    return game.play_out(position, stream, buffer)


def test_playouts_keep_eyes_and_take_dead_stones():
    record = board(".X.XO", "XXXX.", "XXXXX", "XOX.X", "X.XXX")
    game = record.game._replace(komi=24.5)
    for seed, colour in itertools.product(range(10), (BLACK, WHITE)):
        position, buffer = record.position_for(colour), steps.move_buffer(game)
        assert playout_points(game, position, new_stream(seed), buffer) == 1 - 2 * colour


@pytest.mark.parametrize("size", [2, 5, 8, 9])
def test_shapes_are_the_same_in_every_view_and_count_every_square(size):
    game, random = tdplay.load_game(f"go{size}", "shapes"), np.random.default_rng(size)
    tdplay.check_game(game, games=1)
    marks = random.integers(3, size=size * size)
    views = [
        position_of(*(points_of(size, order[:-1][marks == mark].tolist()) for mark in (1, 2)), 0)
        for order in game.symmetries
    ]
    shapes = tdplay.encode(game, views).inputs[:, -SHAPE_INPUTS:]
    assert (shapes == shapes[0]).all()
    grid = marks.reshape(size, size)
    squares = [
        np.lib.stride_tricks.sliding_window_view(grid, (side, side)).any((2, 3)).sum()
        for side in (1, 2, 2, 3)
        if side <= size
    ]
    assert shapes[0].sum() == SHAPE_VALUE * sum(squares)
