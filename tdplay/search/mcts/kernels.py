"""The kernels of Monte Carlo tree search: select leaves by PUCT, then back their values up.

Nodes are never shared between lines of play, so a move that repeats a position is known as such
from its node's ancestors and the game's history, and stays so when the tree is used again.
A position that is reached by a second line starts with what the search knows of it from the first.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core.jit.compiler import copy_row, fill_row, inline, kernel, routine
from tdplay.core.randomness import draw
from tdplay.games.optional import slot_of
from tdplay.games.protocol import Game, equity, has_occurred, mover_equity, turn_passes
from tdplay.games.steps import MoveBuffer
from tdplay.search.duplicates import position_key
from tdplay.search.evaluator import Evaluator

# A value is three numbers that change sign with the viewpoint. Only the first steers the search.
UTILITY, EQUITY, LEAD, MEASURES = 0, 1, 2, 3
NO_NODE, REPEATS = -1, -2  # in place of an edge's child
UNEXPANDED, FINISHED = -1, 0  # in place of a node's count of edges
BEFORE_CHANCE = -1
VIRTUAL_LOSS = 0.5  # steers the rest of a batch away from a line that is waiting for its value

NODE = np.dtype(
    [
        ("totals", np.float64, MEASURES),  # as the player who moved here sees them
        ("visits", np.int32),
        ("waiting", np.int32),  # selections below here that have no value yet
        ("sign", np.int32),  # -1 if the move to here passed the turn
        ("chance", np.int32),
        ("parent", np.int32),
        ("first_edge", np.int32),
        ("edges", np.int32),
        ("proven", np.bool_),  # whether its mean is its exact value
        ("key", np.int64),
    ],
    align=True,
)
# The edges of a node before chance are its outcomes.
EDGE = np.dtype([("move", np.int64), ("child", np.int32), ("prior", np.float32)], align=True)


class Tree(NamedTuple):
    nodes: np.ndarray  # (capacity,) NODE
    positions: np.ndarray  # (capacity, width)
    edges: np.ndarray  # (edge capacity,) EDGE
    used: np.ndarray  # (2,): nodes and edges
    table: np.ndarray  # the transposition table: by a position's hash, a node that may have it
    root: int
    history: np.ndarray  # the keys of the game so far
    guided: bool  # whether a net sets the priors; if so, it is asked about each chance outcome
    exploration: float  # PUCT's constant
    caution: float  # how much worse than its parent an untried move is taken to be
    buffer: MoveBuffer
    stream: np.ndarray


@inline
def _new_node(tree: Tree, parent: int, sign: int, chance: int, key: int) -> int:
    """Claim the next node, whose position has been written."""
    index = tree.used[0]
    tree.used[0] += 1
    node = tree.nodes[index]
    fill_row(node.totals, 0)
    node.visits, node.waiting, node.edges, node.proven = 0, 0, UNEXPANDED, False
    node.parent, node.sign, node.chance, node.key = parent, sign, chance, key
    return index


@routine
def _expand(game: Game, tree: Tree, index: int) -> None:
    node, position, buffer = tree.nodes[index], tree.positions[index], tree.buffer
    count = game.chances(position, buffer.probabilities) if node.chance == BEFORE_CHANCE else 1
    if count == 1:
        node.chance = max(node.chance, 0)
        count = game.promising_moves(position, node.chance, buffer)
    _add_edges(tree, index, count)


@inline
def _add_edges(tree: Tree, index: int, count: int) -> None:
    """With equal priors: for the moves in the buffer or, before chance, for its outcomes."""
    node, edges = tree.nodes[index], tree.edges[tree.used[1] : tree.used[1] + count]
    node.first_edge, node.edges = tree.used[1], count
    tree.used[1] += count
    for i in range(count):
        edges[i].move = i if node.chance == BEFORE_CHANCE else tree.buffer.moves[i]
        edges[i].child, edges[i].prior = NO_NODE, 1 / count


@inline
def _best_edge(tree: Tree, index: int) -> int:
    """The edge with the highest upper bound; NO_NODE if each repeats or awaits its first value."""
    node = tree.nodes[index]
    reach = tree.exploration * np.sqrt(node.visits + node.waiting + 1.0)
    best, best_bound, untried, untried_prior, tried = NO_NODE, -np.inf, NO_NODE, -1.0, 0.0
    for i in range(node.first_edge, node.first_edge + node.edges):
        edge = tree.edges[i]
        if edge.child == NO_NODE and edge.prior > untried_prior:
            untried, untried_prior = i, edge.prior
        elif edge.child >= 0 and tree.nodes[edge.child].visits > 0:
            child = tree.nodes[edge.child]
            visits = child.visits + child.waiting
            mean = child.totals[UTILITY] / child.visits - VIRTUAL_LOSS * child.waiting / visits
            bound = mean + reach * edge.prior / (1 + visits)
            tried += edge.prior
            if bound > best_bound:
                best, best_bound = i, bound
    guess = node.sign * node.totals[UTILITY] / max(node.visits, 1) - tree.caution * np.sqrt(tried)
    return untried if untried >= 0 and guess + reach * untried_prior > best_bound else best


@routine
def _add_child(game: Game, tree: Tree, index: int, move: int) -> int:
    node, position, after = tree.nodes[index], tree.positions[index], tree.positions[tree.used[0]]
    if node.chance == BEFORE_CHANCE:
        copy_row(after, position)
        return _new_node(tree, index, 1, move, 0)
    game.apply_move(position, node.chance, move, tree.buffer, after)
    key, ancestor = game.history_key(after), index
    while key != 0 and ancestor != tree.root:
        if tree.nodes[ancestor].key == key:
            return REPEATS
        ancestor = tree.nodes[ancestor].parent
    if has_occurred(key, tree.history):
        return REPEATS
    child = _new_node(tree, index, -1 if turn_passes(game, after) else 1, BEFORE_CHANCE, key)
    if game.result(after) >= 0:
        tree.nodes[child].edges = FINISHED
    return child


@routine
def _descend(game: Game, tree: Tree) -> int:
    """A node that has no value yet, or an exact one; NO_NODE if the way is blocked."""
    index = tree.root
    while True:
        node = tree.nodes[index]
        after_chance = index != tree.root and node.chance != BEFORE_CHANCE and node.visits == 0
        if node.edges == FINISHED or (node.visits == 0 and (tree.guided or not after_chance)):
            return NO_NODE if node.waiting > 0 and node.visits == 0 else index
        if node.proven and index != tree.root:
            return index
        if node.edges == UNEXPANDED:
            _expand(game, tree, index)
        if node.chance == BEFORE_CHANCE:
            outcomes = game.chances(tree.positions[index], tree.buffer.probabilities)
            chosen = node.first_edge + draw(tree.stream, tree.buffer.probabilities, outcomes)
        else:
            chosen = _best_edge(tree, index)
        if chosen == NO_NODE:
            return NO_NODE
        edge = tree.edges[chosen]
        if edge.child == NO_NODE:
            edge.child = _add_child(game, tree, index, edge.move)
        if edge.child != REPEATS:
            index = edge.child


@routine
def _backup(tree: Tree, index: int, value: tuple[float, float, float], waited: int) -> None:
    """Add a visit from a leaf up to the root. `value` is for the leaf's side to move."""
    sign = 1
    while index != NO_NODE:
        node = tree.nodes[index]
        sign *= node.sign
        for measure in range(MEASURES):
            node.totals[measure] += sign * value[measure]
        node.visits += 1
        node.waiting -= waited
        index = node.parent


@kernel
def plant(tree: Tree, position: np.ndarray, chance: int) -> None:
    """Empty the tree, and make node 0 its root."""
    fill_row(tree.used, 0)
    copy_row(tree.positions[0], position)
    _new_node(tree, NO_NODE, 1, chance, 0)


@inline
def _transposition(tree: Tree, index: int) -> int:
    """An expanded node with this new node's position, or NO_NODE; then this one is recorded."""
    if not len(tree.table):
        return NO_NODE
    position = tree.positions[index]
    slot = position_key(position) % np.uint64(len(tree.table))
    twin = tree.table[slot]
    same = twin < index and tree.nodes[twin].edges > 0  # a later node is from an earlier tree
    for i in range(len(position)):
        same = same and tree.positions[twin, i] == position[i]
    if same:
        return twin
    tree.table[slot] = index
    return NO_NODE


@inline
def _copy_edges(tree: Tree, source: int, index: int) -> None:
    node, twin = tree.nodes[index], tree.nodes[source]
    node.chance = twin.chance
    _add_edges(tree, index, twin.edges)
    for i in range(twin.edges):
        edge, known = tree.edges[node.first_edge + i], tree.edges[twin.first_edge + i]
        edge.move, edge.prior = known.move, known.prior


@kernel
def select(game: Game, tree: Tree, leaves: np.ndarray) -> tuple[int, int]:
    """Start up to len(leaves) simulations. Gives how many leaves need a value, and how many began.

    One that ends in a position whose value is known is backed up at once.
    """
    found = 0
    for begun in range(len(leaves)):
        index = _descend(game, tree)
        if index == NO_NODE:
            return found, begun
        known = index if tree.nodes[index].visits > 0 else _transposition(tree, index)
        if known != NO_NODE:
            if known != index:
                _copy_edges(tree, known, index)
            node = tree.nodes[known]
            scale, totals = node.sign / node.visits, node.totals
            _backup(tree, index, (scale * totals[0], scale * totals[1], scale * totals[2]), 0)
            continue
        leaves[found] = index
        found += 1
        while index != NO_NODE:
            tree.nodes[index].waiting += 1
            index = tree.nodes[index].parent
    return found, len(leaves)


@kernel
def absorb(
    game: Game, tree: Tree, leaves: np.ndarray, values: np.ndarray, logits: np.ndarray
) -> None:
    """Back up the leaves' (n, MEASURES) values, and set priors from (n, slots) logits."""
    for row in range(len(leaves)):
        index, node = leaves[row], tree.nodes[leaves[row]]
        _backup(tree, index, (values[row, 0], values[row, 1], values[row, 2]), 1)
        if node.edges == FINISHED:
            continue
        _expand(game, tree, index)
        edges = tree.edges[node.first_edge : node.first_edge + node.edges]
        for i in range(len(edges)):
            slot = slot_of(game, tree.positions[index], edges[i].move, logits.shape[1])
            edges[i].prior = logits[row, slot]
        _softmax(edges, 1.0)


@inline
def _softmax(edges: np.ndarray, temperature: float) -> float:
    """Turn the scores that stand in for the edges' priors into priors; return the highest score."""
    highest, total = -np.inf, 0.0
    for i in range(len(edges)):
        highest = max(highest, edges[i].prior)
    for i in range(len(edges)):
        edges[i].prior = np.exp((edges[i].prior - highest) / temperature)
        total += edges[i].prior
    for i in range(len(edges)):
        edges[i].prior /= total
    return highest


@kernel
def simulate_by_values(
    game: Game, tree: Tree, count: int, net: Evaluator, values: np.ndarray, temperature: float
) -> int:
    """Whole simulations, with a value net as the only guide. Gives how many could be run.

    The net looks one move past each leaf. The best of those moves gives the leaf its value, and
    the better a move looks, the higher its prior. `values` has a row for each successor.
    """
    for done in range(count):
        index = _descend(game, tree)
        if index == NO_NODE:
            return done
        node = tree.nodes[index]
        if node.proven:
            points = node.sign * node.totals[EQUITY] / node.visits
        else:
            points = _appraise(game, tree, index, net, values, temperature)
        _backup(tree, index, (points, points, 0.0), 0)
        while node.proven and node.parent != NO_NODE:
            _try_to_prove(game, tree, node.parent)
            node = tree.nodes[node.parent]
    return count


@inline
def _appraise(
    game: Game, tree: Tree, index: int, net: Evaluator, values: np.ndarray, temperature: float
) -> float:
    """A new leaf's points for the side to move. Unless chance acts first, it gets its edges too."""
    node, position = tree.nodes[index], tree.positions[index]
    probabilities, successors, moves = tree.buffer
    node.proven = node.edges == FINISHED
    if node.proven or (node.chance == BEFORE_CHANCE and game.chances(position, probabilities) > 1):
        net.evaluate(game, tree.positions[index : index + 1], values)
        return np.float64(equity(game, values[0]))
    node.chance = max(node.chance, 0)
    _add_edges(tree, index, game.successors(position, node.chance, successors, moves))
    edges = tree.edges[node.first_edge : node.first_edge + node.edges]
    net.evaluate(game, successors[: len(edges)], values)
    for i in range(len(edges)):
        edges[i].prior = mover_equity(game, successors[i], values[i])
        if edges[i].prior == game.worth[0]:
            node.proven |= game.result(successors[i]) >= 0 and not game.history_key(successors[i])
    return _softmax(edges, temperature)


@inline
def _try_to_prove(game: Game, tree: Tree, index: int) -> None:
    """A choice is settled by one move that is proven to win the most, or by proofs of them all."""
    node, best, all_proven = tree.nodes[index], -np.inf, True
    for i in range(node.first_edge, node.first_edge + node.edges):
        child = tree.edges[i].child
        if child >= 0 and tree.nodes[child].proven:
            best = max(best, tree.nodes[child].totals[EQUITY] / tree.nodes[child].visits)
        elif child != REPEATS:
            all_proven = False
    if node.chance != BEFORE_CHANCE and (all_proven or best == game.worth[0]):
        node.proven = True
        node.totals[UTILITY] = node.totals[EQUITY] = node.sign * best * node.visits


@kernel
def simulate(game: Game, tree: Tree, count: int, scratch: np.ndarray) -> int:
    """Whole simulations, each valued by one random playout. Gives how many could be run."""
    for done in range(count):
        index = _descend(game, tree)
        if index == NO_NODE:
            return done
        copy_row(scratch, tree.positions[index])
        outcome = game.result(scratch)
        points = (
            game.worth[outcome]
            if outcome >= 0
            else game.play_out(scratch, tree.stream, tree.buffer)
        )
        _backup(tree, index, (points, points, 0.0), 0)
    return count
