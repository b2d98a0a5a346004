"""The threads of a search. They share out positions and chance outcomes, and keep own caches."""

import contextlib
import itertools
import threading
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tdplay.core.workers import Workers
from tdplay.games import steps
from tdplay.games.protocol import Game
from tdplay.search.expectiminimax import BEGIN, DONE, NO_PAUSE, Question, Searcher, search
from tdplay.search.nodes import Nets
from tdplay.search.stakes import Stakes
from tdplay.search.tree import Sieve, Stack, forget, new_tree
from tdplay.search.watch import Watch

_USUAL_PLIES = 4
_TIMED_SLICE, _SLICE = 1000, 30_000  # leaves between pauses, each of which needs the GIL
_SHARED_FROM = 3  # plies; shallower work is over before another thread could start on it


class _Job(NamedTuple):
    stakes: Stakes
    watch: Watch
    label: str
    questions: int
    done: dict[int, float]  # for each part that has begun, how many questions' worth is finished
    abandoned: threading.Event


class _Part(NamedTuple):
    """Some of a question's chance outcomes."""

    question: Question
    share: float
    is_last: bool


class Crew:
    """Answers questions for one caller at a time."""

    def __init__(
        self, game: Game, nets: Nets, frontier: Sieve, interior: Sieve, threads: int | None = 1
    ) -> None:
        self.game, self.nets, self.frontier, self.interior = game, nets, frontier, interior
        self.workers = Workers(threads)
        self._idle: list[Searcher] = []

    def sieve_for(self, plies: int) -> Sieve:
        return self.frontier if plies <= 2 else self.interior

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker on another machine, which has one thread."""
        return Crew, (self.game, self.nets, self.frontier, self.interior)

    @contextlib.contextmanager
    def searcher(self, stakes: Stakes, plies: int) -> Iterator[Searcher]:
        """Lends one that no other thread is using."""
        try:
            searcher = self._idle.pop()
        except IndexError:
            searcher = self._new_searcher(stakes, max(plies, _USUAL_PLIES))
        if len(searcher.tree.stack.frames) < plies:
            searcher = self._new_searcher(stakes, 2 * plies)
        try:
            yield searcher
        finally:
            self._idle.append(searcher)

    def _new_searcher(self, stakes: Stakes, plies: int) -> Searcher:
        nets = Nets(self.nets.main.fork(), self.nets.pruner.fork())
        tree = new_tree(self.game, stakes.equity_count, plies)
        return Searcher(nets, tree, self.frontier, self.interior)

    def forget(self) -> None:
        for searcher in self._idle:
            forget(searcher.tree)

    def open(self, stakes: Stakes, question: Question) -> Stack:
        """Answer at once. The stack holds the root's children until the next question."""
        with self.searcher(stakes, question.plies) as searcher:
            search(self.game, stakes, searcher, question, BEGIN, NO_PAUSE)
        return searcher.tree.stack

    def answers(
        self, stakes: Stakes, questions: Iterable[Question], count: int, plies: int, watch: Watch
    ) -> Iterator[np.ndarray]:
        """The rows for `count` questions, in order, until the watch is over."""
        threads = self.workers.count if plies >= _SHARED_FROM else 1
        job = _Job(stakes, watch, f"{plies}-ply", count, {}, threading.Event())
        pieces = enumerate(part for whole in questions for part in self._split(whole, threads))
        if threads > 1:
            results = self.workers.map(self._answer, job, pieces)
        else:
            results = (self._answer(job, piece) for piece in pieces)
        rows = []
        try:
            for row, part in results:
                if row is None:
                    return
                rows.append(row)
                if part.is_last:
                    yield sum(rows[1:], rows[0])
                    rows = []
        finally:
            job.abandoned.set()

    def _split(self, question: Question, threads: int) -> list[_Part]:
        if threads == 1 or steps.result(self.game, question.position) >= 0:
            return [_Part(question, 1.0, True)]
        chances = len(steps.chances(self.game, question.position))
        parts = min(threads if question.plies == _SHARED_FROM else 3 * threads, chances)
        return [
            _Part(question._replace(first_chance=first, end_chance=end), 1 / parts, end == chances)
            for first, end in itertools.pairwise(chances * i // parts for i in range(parts + 1))
        ]

    def _answer(self, job: _Job, piece: tuple[int, _Part]) -> tuple[np.ndarray | None, _Part]:
        index, part = piece
        with self.searcher(job.stakes, part.question.plies) as searcher:
            stack, level = searcher.tree.stack, BEGIN
            work = _TIMED_SLICE if job.watch.deadline < np.inf else _SLICE
            while not (job.watch.is_over() or job.abandoned.is_set()):
                level = search(self.game, job.stakes, searcher, part.question, level, work)
                if job.watch.progress:
                    job.done[index] = part.share * _fraction_done(stack, level)
                    job.watch.progress(sum(job.done.copy().values()) / job.questions, job.label)
                if level == DONE:
                    return stack.totals[0].copy(), part
        return None, part


def _fraction_done(stack: Stack, level: int) -> float:
    if level == DONE:
        return 1.0
    fraction = 0.0
    for searched, queued in stack.frames[level::-1][["searched", "queued"]].tolist():
        fraction = (searched + fraction) / max(queued, 1)
    return fraction
