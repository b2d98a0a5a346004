"""SGF files, through sgfmill. Of a game with variations the main line is read."""

from collections.abc import Iterable
from pathlib import Path

from sgfmill import sgf, sgf_grammar, sgf_properties

from tdplay.core.errors import InputError
from tdplay.core.files import MEGABYTE, read_bytes
from tdplay.games.go.bitboard import Points
from tdplay.games.go.game import new_game
from tdplay.games.go.notation import BLACK, COLOURS, WHITE, parse_colour
from tdplay.games.go.record import Record, moves_in, points_of

MAX_BYTES = 4 * MEGABYTE
MAX_NODES = 2000  # in a main line
_GAMES = {"2": "Othello", "3": "chess", "4": "gomoku", "6": "backgammon", "8": "shogi", "11": "Hex"}
Node = dict[str, list[bytes]]


def read_sgf(path: Path | str) -> list[Record]:
    """Every game in a file, replayed as it was played, whatever rules it was played under."""
    content = read_bytes(Path(path), MAX_BYTES)
    try:
        return parse_sgf(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_sgf(content: bytes) -> list[Record]:
    try:
        trees = sgf_grammar.parse_sgf_collection(content)
    except ValueError as error:
        raise InputError(f"this is not a whole SGF file ({error})") from None
    return [_record_of(list(sgf_grammar.main_sequence_iter(tree))) for tree in trees]


def _record_of(nodes: list[Node]) -> Record:
    root = nodes[0]
    if (kind := _text(root, "GM") or "1") != "1":
        raise InputError(
            f"this is a game of {_GAMES.get(kind, 'another kind')} (GM[{kind}]), not Go"
        )
    columns, _, rows = (_text(root, "SZ") or "19").partition(":")
    if rows not in ("", columns):
        raise InputError(f"the board is {columns}x{rows}, and only square ones are played here")
    if len(nodes) > MAX_NODES:
        raise InputError(f"the main line is longer than the limit of {MAX_NODES:,} nodes")
    # Facts about the game may stand in any node.
    facts = {name: values for node in reversed(nodes) for name, values in node.items()}
    komi = _text(facts, "KM").replace(",", ".") or "0"
    try:
        size, points = int(columns), float(komi)
    except ValueError:
        raise InputError(f"cannot read the size SZ[{columns}] or the komi KM[{komi}]") from None
    names = _text(facts, "PB") or COLOURS[BLACK], _text(facts, "PW") or COLOURS[WHITE]
    record = Record(new_game(size, points), names=names, result=_text(facts, "RE"))
    for node in nodes:
        try:
            _replay(record, node, handicapped=_text(facts, "HA") not in ("", "0", "1"))
        except ValueError as error:
            cause = error if isinstance(error, InputError) else "a point is not on the board"
            raise InputError(f"at move {len(record.moves) + 1}, {cause}") from None
    return record


def _text(node: Node, name: str) -> str:
    """In the declared encoding. Files that declare none, or an unknown one, are mostly UTF-8."""
    raw = sgf_grammar.simpletext_value(node.get(name, [b""])[0]).strip()[:100]
    try:
        return raw.decode(node["CA"][0].decode() if name in ("PB", "PW") else "utf-8", "replace")
    except (LookupError, ValueError):
        return raw.decode("utf-8", "replace")


def _replay(record: Record, node: Node, handicapped: bool) -> None:
    size = record.game.size
    presenter = sgf_properties.Presenter(size, "ascii")

    def points(name: str) -> Points:
        values = [value.strip().lower() for value in node.get(name, []) if value.strip()]
        listed = presenter.interpret(name, values) if values else []
        return points_of(size, (row * size + column for row, column in listed))

    if node.keys() & {"AB", "AW", "AE", "PL"}:
        black, white = (stones & ~points("AE") for stones in record.last.stones)
        to_move = WHITE if handicapped and not record.moves else record.last.to_move
        named = {"1": "B", "2": "W"}.get(_text(node, "PL"), _text(node, "PL"))
        record.set_up(
            (black | points("AB")) & ~points("AW"),
            white & ~points("AB") | points("AW"),
            parse_colour(named) if named else to_move,
        )
    for name in node:
        if name in ("B", "W"):
            point = presenter.interpret(name, [node[name][0].strip().lower()])
            move = size * size if point is None else point[0] * size + point[1]
            record.play(move, parse_colour(name), any_rules=True)


def format_sgf(record: Record) -> bytes:
    size = record.game.size
    tree = sgf.Sgf_game(size)
    facts = {"AP": ("tdplay", ""), "RU": "Chinese", "KM": record.game.komi}
    facts |= {"PB": record.names[BLACK], "PW": record.names[WHITE]}
    optional = {"RE": record.result, "HA": record.game.handicap}
    for name, value in (facts | {k: v for k, v in optional.items() if v}).items():
        tree.root.set(name, value)

    def coordinates(points: Points) -> Iterable[tuple[int, int]]:
        return [divmod(move, size) for move in moves_in(size, points)]

    before = Record(new_game(size)).last
    for frame in record.frames:
        node = tree.root if frame is record.frames[0] else tree.extend_main_sequence()
        if frame.move is not None:
            point = None if frame.move == size * size else divmod(frame.move, size)
            node.set_move("wb"[frame.to_move], point)
            if point is None:
                node.set_raw("WB"[frame.to_move], b"")  # FF[4]'s pass, where sgfmill writes tt
        elif (frame.stones, frame.to_move) != (before.stones, before.to_move):
            added = (new & ~old for new, old in zip(frame.stones, before.stones, strict=True))
            cleared = sum(before.stones) & ~sum(frame.stones)
            node.set_setup_stones(*map(coordinates, (*added, cleared)))
            node.set("PL", "bw"[frame.to_move])
        before = frame
    return tree.serialise()
