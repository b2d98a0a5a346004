import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdplay import InputError, load_game
from tdplay.games.go.notation import WHITE, parse_move
from tdplay.games.go.record import Record
from tdplay.games.go.sgf import format_sgf, parse_sgf, read_sgf

PLAIN = b"(;GM[1]SZ[5]KM[6.5]PB[Ann];B[cc];W[];B[ae])"


def summary(record):
    return record.game.komi, record.moves, record.last.stones, record.last.to_move


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfMy game\r\n( ;SZ [5]\r\nKM[ 6,5 ]\r\n;B[CC] ;W[tt]\r\n;B[ae])\r\n",
        b"(;SZ[5:5]KM[6.50]CA[nonsense]PB[\xff\xfe];B[cc](;W[];B[ae])(;W[bb];B[dd]))",
        b"(;SiZe[5];KoMi[6.5];Black[cc];White[]C[a \\] b];Black[ae])",
    ],
)
def test_files_as_they_come_read_like_a_clean_one(content):
    assert summary(parse_sgf(content)[0]) == summary(parse_sgf(PLAIN)[0])
    assert parse_sgf(content)[0].moves == [parse_move(5, name) for name in ("C3", "pass", "A1")]


def test_setup_stones_and_empty_komi():
    (record,) = parse_sgf(b"(;SZ[5]KM[]HA[2]AB[aa:bb]AW[ee];AE[aa])")
    assert [side.bit_count() for side in record.last.stones] == [3, 1]
    assert (record.game.komi, record.last.to_move) == (0, WHITE)


def test_names_are_read_in_the_declared_encoding():
    content = "(;SZ[5]CA[gb2312]PB[黑方])".encode("gb2312")
    assert parse_sgf(content)[0].names == ("黑方", "White")


def test_suicide_is_replayed_as_played():
    (record,) = parse_sgf(b"(;SZ[3];W[ba];W[bb];W[ac];B[aa];B[ab])")
    assert (len(record.moves), record.last.stones[0]) == (5, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"(;SZ[19];B[pd])", "19x19"),
        (b"(;B[pd])", "19x19"),
        (b"(;GM[6];B[31ab])", "backgammon"),
        (b"(;SZ[5:7])", "5x7"),
        (b"(;SZ[5];B[aa];W[aa])", "move 2, A5 is occupied"),
        (b"(;SZ[5];B[gg])", "not on the board"),
        (b"(;SZ[5];B[aa]", "not a whole SGF"),
        (b"(;SZ[5]" + b";B[]" * 3000 + b")", "limit"),
    ],
)
def test_faults_are_named(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_sgf(content)


@given(st.lists(st.tuples(st.integers(0, 49), st.integers(0, 1)), max_size=30), st.text(max_size=9))
@settings(max_examples=30)
def test_what_is_written_is_read_back(moves, name):
    record = Record(load_game("go7:handicap=3"), names=(f"a]{name}\\z", "b"))
    for move, colour in moves:
        with contextlib.suppress(InputError):
            record.play(move, colour)
    (copy,) = parse_sgf(format_sgf(record))
    assert summary(copy) == summary(record)


@given(st.integers(0, len(PLAIN)), st.binary(max_size=3))
def test_damage_is_never_a_crash(place, noise):
    with contextlib.suppress(InputError):
        assert parse_sgf(PLAIN[:place] + noise + PLAIN[place + 1 :])


def test_stored_game(repository):
    path = repository / "tests" / "stored" / "go-game.sgf"
    (record,) = read_sgf(path)
    assert (record.names, record.area_score()) == (("You", "casual"), 0.5)
    assert format_sgf(record) == path.read_bytes()
