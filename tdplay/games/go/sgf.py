"""SGF files, through sgfmill. Of a game with variations the main line is read."""

from collections.abc import Iterable
from pathlib import Path

from sgfmill import sgf, sgf_properties

from tdplay.core.errors import InputError
from tdplay.core.files import read_bytes
from tdplay.games.go.bitboard import Points
from tdplay.games.go.game import new_game
from tdplay.games.go.notation import BLACK, COLOURS, WHITE, parse_colour
from tdplay.games.go.record import Record, is_chinese, moves_in, points_of, scoring_of
from tdplay.games.sgf import MAX_BYTES, Node, main_lines, sgf_text, text_of, texts_of

_GAMES = {"2": "Othello", "3": "chess", "4": "gomoku", "6": "backgammon", "8": "shogi", "11": "Hex"}
_FOX_KOMIS = (275, 325, 350, 375, 550, 650, 700, 750)


def read_sgf(path: Path | str) -> list[Record]:
    """Every game in a file, replayed as it was played, whatever rules it was played under."""
    content = read_bytes(Path(path), MAX_BYTES)
    try:
        return parse_sgf(content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_sgf(content: bytes) -> list[Record]:
    return [_record_of(nodes) for nodes in main_lines(sgf_text(content))]


def _record_of(nodes: list[Node]) -> Record:
    root = nodes[0]
    if (kind := text_of(root, "GM") or "1") != "1":
        raise InputError(
            f"this is a game of {_GAMES.get(kind, 'another kind')} (GM[{kind}]), not Go"
        )
    columns, _, rows = (text_of(root, "SZ") or "19").partition(":")
    if rows not in ("", columns):
        raise InputError(f"the board is {columns}x{rows}, and only square ones are played here")
    # Facts about the game may stand in any node.
    facts = {name: values for node in reversed(nodes) for name, values in node.items()}
    komi = text_of(facts, "KM").replace(",", ".") or "0"
    try:
        size, points = int(columns), float(komi)
    except ValueError:
        raise InputError(f"cannot read the size SZ[{columns}] or the komi KM[{komi}]") from None
    names = text_of(facts, "PB") or COLOURS[BLACK], text_of(facts, "PW") or COLOURS[WHITE]
    handicap = int(text) if (text := text_of(facts, "HA")).isdecimal() else 0
    is_ours = text_of(root, "AP").startswith("tdplay")  # its komi means what it says
    game = new_game(size, points if is_ours else _komi_in_points(points, facts))
    record = Record(game, names=names, result=text_of(facts, "RE"))
    record.scoring = scoring_of(text_of(facts, "RU"), 0 if is_ours else handicap)
    for node in nodes:
        try:
            _replay(record, node, handicapped=handicap > 1)
        except ValueError as error:
            cause = error if isinstance(error, InputError) else "a point is not on the board"
            raise InputError(f"at move {len(record.moves) + 1}, {cause}") from None
    return record


def _komi_in_points(komi: float, facts: Node) -> float:
    """Chinese rules count komi in stones, each worth two points, and Fox writes hundredths.

    An editor that saves a Fox record again keeps its komi, but not its application's name.
    """
    in_stones = is_chinese(text_of(facts, "RU"))
    if komi in _FOX_KOMIS:
        return komi / (50 if komi < 500 else 100)
    if "foxwq" in texts_of(facts, "AP") and abs(komi) >= 25:
        return komi / (50 if in_stones else 100)
    return 2 * komi if in_stones and komi % 0.5 == 0.25 else komi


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
        named = {"1": "B", "2": "W"}.get(text_of(node, "PL"), text_of(node, "PL"))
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
    rules = "Japanese" if record.scoring.by_territory else "Chinese"
    facts = {"AP": ("tdplay", ""), "RU": rules, "KM": record.game.komi}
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
