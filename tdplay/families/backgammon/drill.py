"""A deck of one's own errors, kept as Leitner's boxes: each right answer doubles a card's rest."""

import contextlib
import datetime
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import get_type_hints

from tdplay.core.errors import InputError, option, unknown
from tdplay.core.files import Format, read_json, write_json
from tdplay.core.progress import Listener
from tdplay.families.backgammon.analysis import MatchAnalysis, analyze_files, read_playable
from tdplay.families.backgammon.career import folded
from tdplay.families.backgammon.judge import ERROR
from tdplay.games.backgammon.replay import ReadMatch
from tdplay.games.backgammon.situation import Situation
from tdplay.games.backgammon.transcript import transcript_of_record
from tdplay.selfplay.saved_games import held

DRILL_FORMAT = Format("drill", 1)
TOP_BOX = 9
_OWN_NAME = "You"  # as `tdplay play` saves it


@dataclass
class Card:
    position: str  # GNU Backgammon's IDs, with any dice or pending double
    beavers: bool
    cubeless: bool
    source: str  # the file, game and move
    played: str
    loss: float
    box: int = 0  # how often in a row it was answered rightly
    due: str = "0001-01-01"
    asked: int = 0
    missed: int = 0

    def __post_init__(self) -> None:
        """It may come from a damaged file."""
        for name, kind in get_type_hints(Card).items():
            if not isinstance(getattr(self, name), kind):
                raise TypeError(f"a card's {name} is {getattr(self, name)!r}")
        self.due, self.box = datetime.date.fromisoformat(self.due).isoformat(), max(self.box, 0)
        self.situation().checked()

    def situation(self) -> Situation:
        return Situation.parse(self.position).changed(beavers=self.beavers, cubeless=self.cubeless)

    def grade(self, right: bool, today: datetime.date) -> None:
        """A miss is due again at once."""
        self.box = min(self.box + 1, TOP_BOX) if right else 0
        self.asked, self.missed = self.asked + 1, self.missed + (not right)
        self.due = (today + datetime.timedelta(2**self.box // 2)).isoformat()


class Deck:
    def __init__(self, path: Path) -> None:
        self.path = path
        record = (
            read_json(path, DRILL_FORMAT)
            if path.exists()
            else {"names": [], "cards": {}, "matches": {}}
        )
        try:
            self.names = [*map(str.strip, record["names"])]
            self.cards = {key: Card(**card) for key, card in record["cards"].items()}
            # By a digest of each match that was analysed, so that none is analysed twice.
            self.matches = {key: [*cards] for key, cards in record["matches"].items()}
            for keys in self.matches.values():
                if set(keys) - self.cards.keys():
                    raise ValueError("a match names a card that is missing")
        except (LookupError, TypeError, ValueError, AttributeError, InputError) as error:
            raise InputError(f"{path} is damaged, and is left as it is: {error}") from error

    @classmethod
    @contextlib.contextmanager
    def opened(cls, path: Path) -> Iterator["Deck"]:
        with held(path):
            yield cls(path)

    def save(self) -> None:
        cards = {key: asdict(card) for key, card in self.cards.items()}
        write_json(
            self.path, DRILL_FORMAT, {"names": self.names, "cards": cards, "matches": self.matches}
        )

    def add(
        self, files: Sequence[Path], me: Sequence[str], progress: Listener | None = None
    ) -> tuple[list[Card], list[str]]:
        """The cards of these files, and what is wrong with any that cannot be read."""
        readings = {file: read_playable(file, False, None) for file in files}
        errors = [error for _, error in readings.values() if error]
        matches = {file: found for file, (found, _) in readings.items() if found}
        if not matches:
            raise InputError("\n".join(errors))
        self.names = self._own_names(me, [match for found in matches.values() for match in found])
        keys = {file: [self._key(match) for match in found] for file, found in matches.items()}
        new = [file for file in keys if set(keys[file]) - self.matches.keys()]
        for analysis in analyze_files(new, progress=progress):
            for match in analysis.matches:
                self.matches[self._key(match.read)] = list(self._add_errors(match))
            self.save()
        wanted = (card for file in keys for key in keys[file] for card in self.matches.get(key, ()))
        return [self.cards[card] for card in dict.fromkeys(wanted)], errors

    def _own_names(self, me: Sequence[str], matches: list[ReadMatch]) -> list[str]:
        """Those given; or else those remembered, or the one name that is in every match."""
        pairs = [{folded(name): name for name in match.record.names} for match in matches]
        present = {key: name for pair in pairs for key, name in pair.items()}
        if me and not present.keys() & map(folded, me):
            raise unknown("player", me[0], sorted(present.values()))
        in_all = [name for key, name in present.items() if all(key in pair for pair in pairs)]
        for names in (me, self.names, [_OWN_NAME], in_all if len(in_all) == 1 else []):
            if present.keys() & map(folded, names):
                return list(names)
        raise InputError(
            f"say who you are with {option('me')}: {', '.join([*present.values()][:6])}"
        )

    def _seats(self, match: ReadMatch) -> list[int]:
        own = set(map(folded, self.names))
        return [seat for seat, name in enumerate(match.record.names) if folded(name) in own]

    def _key(self, match: ReadMatch) -> str:
        content = json.dumps([transcript_of_record(match.record), self._seats(match)])
        return hashlib.sha256(content.encode()).hexdigest()[:24]

    def _add_errors(self, match: MatchAnalysis) -> Iterator[str]:
        seats = self._seats(match.read)
        for game, move, verdict in match.blunders(ERROR):
            if verdict.player in seats:
                at, source = verdict.situation, f"{match.file.name}, game {game}, move {move}"
                key = at.id() + " beavers" * at.beavers + " cubeless" * at.cubeless
                card = Card(
                    at.id(), at.beavers, at.cubeless, source, verdict.made.text, verdict.loss
                )
                self.cards.setdefault(key, card)
                yield key


def due_cards(cards: Sequence[Card], today: datetime.date, threshold: float) -> list[Card]:
    """Those seen before come first, and then the new ones, the costliest first."""
    due = [card for card in cards if card.due <= today.isoformat() and card.loss >= threshold]
    return sorted(due, key=lambda card: (not card.asked, card.box, -card.loss))
