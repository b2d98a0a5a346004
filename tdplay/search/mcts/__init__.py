"""Monte Carlo tree search for any two-player game, by a policy net, a value net or playouts."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tdplay.core.errors import InputError
from tdplay.core.randomness import new_stream
from tdplay.games import steps
from tdplay.games.protocol import Game
from tdplay.search.evaluator import Evaluator
from tdplay.search.mcts import kernels
from tdplay.search.mcts.kernels import EDGE, NO_NODE, NODE, REPEATS, Tree

# Address space only: memory is taken as the tree grows. A search ends when its tree is full.
NODE_CAPACITY, EDGE_CAPACITY = 1 << 21, 1 << 24
TABLE_SLOTS = 1 << 18
MOST_WORDS = 1 << 26  # of the nodes' positions, so a game with wide ones has fewer nodes
PLAYOUT_BATCH, VALUE_BATCH = 512, 64  # simulations between looks at the clock
VALUE_TEMPERATURE = 0.3  # with a value net, the points that are worth one logit of prior
MAX_BATCH = 32
VISITS_PER_LEAF = 12  # a batch is kept small beside the tree, or its leaves are chosen blindly
CONTENDER = 0.2  # with `doubt`, a move needs this share of the most visits to be chosen

# From (n, width) positions, finished ones too, to (n, MEASURES) float64 values for the side to
# move and (n, slots) float32 logits, each where `slot_of` looks for it.
Guide = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Tuning(NamedTuple):
    """A search's constants, in units of utility."""

    exploration: float  # PUCT's constant
    caution: float  # how much worse than its parent an untried move is taken to be
    doubt: float = 0.0  # if set, the move chosen has the best mean - doubt / √visits


FOR_GUIDE, FOR_VALUE_NET, FOR_PLAYOUTS = Tuning(0.8, 0.15), Tuning(1.5, 0.15), Tuning(5.0, -0.5)


class Variation(NamedTuple):
    """What the search thinks of a move, for the player who makes it."""

    moves: list[int]  # the move, and the most visited answers to it
    visits: int
    prior: float
    utility: float
    equity: float
    lead: float
    proven: bool  # whether its equity is exact

    @property
    def move(self) -> int:
        return self.moves[0]


class TreeSearch:
    """Call `look_at`, then `run` as often as wanted, and read `lines`.

    Its leaves are valued by a `guide`, or by a value `net`, or else by random playouts.
    """

    def __init__(
        self,
        game: Game,
        guide: Guide | None = None,
        net: Evaluator | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        if game.players != 2:
            raise InputError(f"tree search needs two players, and {game.spec.name} has one")
        self.game, self.guide, self.net = game, guide, net
        self.tuning = tuning or (FOR_GUIDE if guide else FOR_VALUE_NET if net else FOR_PLAYOUTS)
        nodes, guided = min(NODE_CAPACITY, MOST_WORDS // game.spec.width), bool(guide or net)
        self._capacity = nodes, EDGE_CAPACITY
        self._values = np.empty((game.spec.max_successors, len(game.worth)), np.float32)
        self._seen = np.empty((0, game.spec.width), np.int64)
        self.tree = Tree(
            np.empty(nodes, NODE),
            np.empty((nodes, game.spec.width), np.int64),
            np.empty(EDGE_CAPACITY, EDGE),
            used=np.zeros(2, np.int64),
            table=np.zeros(TABLE_SLOTS if guide and game.spec.max_chances == 1 else 0, np.int32),
            root=0,
            history=np.empty(0, np.int64),
            guided=guided,
            exploration=self.tuning.exploration,
            caution=self.tuning.caution,
            buffer=steps.move_buffer(game),
            stream=new_stream(0),
        )

    @property
    def visits(self) -> int:
        """Simulations through the root, those of earlier searches included."""
        return int(self.tree.nodes["visits"][self.tree.root])

    def look_at(self, positions: np.ndarray, chance: int = 0, history: Sequence[int] = ()) -> None:
        """Search the last of a game's (t, width) positions, which must not be over.

        If the game has only gone on since the last call, what is known about it is kept.
        `history` has the history keys of any positions before these.
        """
        if np.ndim(positions) != 2 or not len(positions):
            raise InputError("look_at takes a game's positions so far, one to a row")
        steps.checked_position(self.game, positions[-1], chance)
        root = NO_NODE if len(history) else self._reusable_root(positions)
        if root == NO_NODE:
            kernels.plant(self.tree, positions[-1], chance)
            root = 0
        self.tree.nodes["parent"][root] = NO_NODE
        keys = [*history, *(steps.history_key(self.game, position) for position in positions)]
        self.tree = self.tree._replace(root=root, history=np.array(keys, np.int64))
        self._seen = positions[: 0 if len(history) else None].copy()

    def forget(self, seed: int) -> None:
        """Have the next `look_at` start afresh, with random numbers from `seed`."""
        self.tree.stream[:], self.tree.table[:] = new_stream(seed), 0
        self._seen = self._seen[:0]

    def run(self, simulations: int | None = None, seconds: float | None = None) -> int:
        """Search until either budget is spent, but until some move has a value. Gives the count."""
        deadline = time.perf_counter() + (math.inf if seconds is None else seconds)
        done, due = 0, simulations or 1 << 30
        while self.visits < 2 or (done < due and time.perf_counter() < deadline):
            begun = self._batch(max(due - done, 1))
            if not begun:
                break
            done += begun
        return done

    def lines(self) -> list[Variation]:
        """The moves that were tried, best first: by proof, then by `doubt`, and then by visits."""
        nodes, lines = self.tree.nodes, []
        for move, child, prior in self._edges(self.tree.root).tolist():
            if child >= 0:
                visits = int(nodes["visits"][child])
                utility, equity, lead = (nodes["totals"][child] / visits).tolist()
                moves, proven = [move, *self._likeliest_moves(child)], bool(nodes["proven"][child])
                lines.append(Variation(moves, visits, prior, utility, equity, lead, proven))
        most, doubt = self.game.worth[0], self.tuning.doubt
        enough, _ = self._contention()

        def merit(line: Variation) -> tuple[int, float, int, float]:
            contends = doubt and line.visits >= enough
            bound = line.utility - doubt / math.sqrt(line.visits) if contends else -math.inf
            return int(line.equity / most) * line.proven, bound, line.visits, line.utility

        return sorted(lines, key=merit, reverse=True)

    def margin(self) -> float:
        """How many more visits another move would need, to be chosen over the most visited."""
        enough, second_most = self._contention()
        return enough - second_most

    def favour(self, moves: list[int]) -> None:
        """Have the root try these moves, whatever the guide thinks of them."""
        edges = self._edges(self.tree.root)
        wanted = np.isin(edges["move"], moves) & (edges["child"] != REPEATS)
        edges["prior"][wanted] = np.maximum(edges["prior"][wanted], 1 / max(wanted.sum(), 2))

    def _batch(self, limit: int) -> int:
        tree, spec = self.tree, self.game.spec
        size = min(self.visits // VISITS_PER_LEAF + 1, MAX_BATCH) if self.guide else PLAYOUT_BATCH
        size = min(VALUE_BATCH if self.net else size, limit)
        most = 2 * size * np.array([1, spec.max_successors + spec.max_chances])
        if (tree.used + most >= self._capacity).any():
            return 0
        if self.net:
            guidance = self.net, self._values, VALUE_TEMPERATURE
            return kernels.simulate_by_values(self.game, tree, size, *guidance)
        if self.guide is None:
            return kernels.simulate(self.game, tree, size, np.empty(spec.width, np.int64))
        leaves = np.empty(size, np.int64)
        found, begun = kernels.select(self.game, tree, leaves)
        if found:
            values, logits = self.guide(tree.positions[leaves[:found]])
            kernels.absorb(self.game, tree, leaves[:found], values, logits)
        return begun

    def _contention(self) -> tuple[float, int]:
        """The visits that a move needs to be chosen, and those of the second most visited."""
        children = self._edges(self.tree.root)["child"]
        visits = self.tree.nodes["visits"][children[children >= 0]].tolist()
        *_, second_most, most = sorted([0, 0, *visits])
        return most * (CONTENDER if self.tuning.doubt else 1), second_most

    def _edges(self, node: int) -> np.ndarray:
        first, count = self.tree.nodes["first_edge"][node], self.tree.nodes["edges"][node]
        return self.tree.edges[first : first + count] if count > 0 else self.tree.edges[:0]

    def _likeliest_moves(self, node: int) -> list[int]:
        edges = self._edges(node)
        edges = edges[edges["child"] >= 0]
        if not len(edges) or self.game.spec.max_chances > 1:
            return []
        move, child, _ = edges[self.tree.nodes["visits"][edges["child"]].argmax()].tolist()
        return [move, *self._likeliest_moves(child)]

    def _reusable_root(self, positions: np.ndarray) -> int:
        known = len(self._seen)
        roomy = (2 * self.tree.used < self._capacity).all()
        continues = known > 0 and np.array_equal(positions[:known], self._seen)
        if not (roomy and continues and self.game.spec.max_chances == 1):
            return NO_NODE
        node = self.tree.root
        for position in positions[known:]:
            children = self._edges(node)["child"]
            children = children[children >= 0]
            same = children[(self.tree.positions[children] == position).all(1)]
            if not len(same):
                return NO_NODE
            node = int(same[0])
        return node
