"""Exact solutions, against published values, a linear program and brute force."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import tdplay
from tdplay.games.gridworld.game import World
from tdplay.games.gridworld.legend import Legend
from tdplay.games.gridworld.listed import Outcome, pack
from tdplay.td_lambda.exact import policy_iteration
from tdplay.td_lambda.exact.policy_iteration import policy_values
from tdplay.td_lambda.exact.solve import METHODS, solution_steps

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
either_method = pytest.mark.parametrize("method", METHODS)
RUSSELL = [0.8116, 0.8678, 0.9178, 0.7616, 0.6603, 0.7053, 0.6553, 0.6114, 0.3879]


@either_method
@pytest.mark.parametrize(
    ("world", "values"),
    [
        ("sutton-5x5", [21.9775, 24.4194, 21.9775, 19.4194, 17.4775]),
        ("russell-4x3", RUSSELL),
        ("random-walk", [state / 10 for state in range(-9, 10)]),
        ("football", [5.103, 5.67, 6.3, 7]),
        ("football-risky", [3.645, 4.05, 4.5, 5]),
        ("line", [81, 90, 100]),
    ],
)
def test_published_values(world, values, method):
    solution = tdplay.solve(f"grid:{world}", method=method)
    assert solution.values[solution.policy >= 0][: len(values)].round(4).tolist() == values


@either_method
@pytest.mark.parametrize(
    ("world", "value"),
    [
        ("grid:windy", -15),
        ("grid:windy-king", -7),
        ("grid:cliff", -13),
        ("grid:dyna-maze", round(0.95 ** (14 - 1), 6)),
        ("gym:FrozenLake-v1", 0.542026),
        ("gym:FrozenLake8x8-v1", 0.414640),
        ("gym:CliffWalking-v1", -12.247898),
        ("gym:Taxi-v4", 6.327464),
    ],
)
def test_published_start_values(world, value, method):
    assert round(tdplay.solve(world, method=method).start_value, 6) == value


def random_world(seed, gamma, rewards, states=4):
    """Two actions, many loops, and a last state that is the end."""
    generator = np.random.default_rng(seed)
    outcomes = {}
    for pair in itertools.product(range(states), range(2)):
        targets = generator.choice(states + 1, generator.integers(1, 3))
        reward = float(generator.choice(rewards))
        outcomes[pair] = [Outcome(1 / len(targets), t, reward, t == states) for t in targets]
    legend = Legend("random", ("a", "b"), 100, tuple(map(str, range(states + 1))))
    return World.of(pack(outcomes, {0: 1.0}, legend, gamma), legend)


def matrices(world):
    """Dense (pairs, states) probabilities of going on, and (pairs,) expected rewards."""
    dynamics = world.dynamics
    pairs = np.repeat(np.arange(len(dynamics.first) - 1), np.diff(dynamics.first))
    moves = np.zeros((len(dynamics.first) - 1, 2 * dynamics.states))
    np.add.at(moves, (pairs, dynamics.targets), dynamics.probabilities)
    rewards = np.bincount(pairs, dynamics.probabilities * dynamics.rewards, len(moves))
    return moves[:, : dynamics.states], rewards


@either_method
@pytest.mark.parametrize("gamma", [0, 0.9, 0.9999])
def test_discounted_values_equal_a_linear_program(gamma, method):
    for seed in range(10):
        world = random_world(seed, gamma, [-3, 0, 1, 2], states=20)
        moves, rewards = matrices(world)
        own = np.repeat(np.eye(21), 2, axis=0)
        program = linprog(np.ones(21), gamma * moves - own, -rewards, bounds=(None, None))
        assert tdplay.solve(world, method=method).values == pytest.approx(program.x, abs=1e-5)


@either_method
def test_undiscounted_values_equal_the_best_of_all_policies(method):
    """As γ nears 1, a policy's value nears its total reward, or grows without bound."""
    refused = 0
    for seed in range(150):
        world = random_world(seed, 1.0, [-3.1, -1.3, 0, 0, 0.7])
        moves, rewards = matrices(world)
        choices = [np.arange(5) * 2 + [*policy, 0] for policy in np.ndindex(2, 2, 2, 2)]
        each = [np.linalg.solve(np.eye(5) - (1 - 1e-8) * moves[c], rewards[c]) for c in choices]
        best = np.max(each, axis=0)
        if abs(best).max() > 1e4:
            refused += 1
            with pytest.raises(tdplay.InputError, match="unbounded at γ = 1: from state"):
                tdplay.solve(world, method=method)
        else:
            solution = tdplay.solve(world, method=method)
            assert solution.values == pytest.approx(best, abs=1e-4)
            assert policy_values(world.dynamics, solution.policy) == pytest.approx(best, abs=1e-4)
    assert 20 < refused < 130


def test_a_large_map_is_within_its_tolerance(world_from):
    cells = np.random.default_rng(0).choice(list(".#H"), (40, 40), p=[0.85, 0.14, 0.01])
    cells[0, 0], cells[-1, -1] = "S", "G"
    world = world_from("\n".join(["gamma = 0.99", "slip = 0.4", *map("".join, cells)]))
    *_, swept = solution_steps(world, tolerance=1e-12)
    assert abs(tdplay.solve(world, tolerance=1e-3).values - swept.values).max() < 5e-4


def test_a_world_that_mixes_slowly_is_finished_by_elimination(world_from):
    """A fair walk from the middle of 2n cells takes n² steps."""
    world = world_from(f'moves = "up"\nslip = 1\nG{"." * 299}S{"." * 299}G')
    assert tdplay.solve(world).start_value == pytest.approx(-(300**2))


def test_a_policy_that_never_ends_has_no_value():
    cliff = tdplay.load_game("grid:cliff")
    values = policy_values(cliff.dynamics, np.full(38, cliff.legend.find_action("down")))
    assert values[cliff.legend.find_state("r1c12")] == -3
    assert values[cliff.legend.find_state("r1c1")] == -np.inf


def test_an_unbounded_world_names_the_place_and_the_cause(world_from):
    with pytest.raises(tdplay.InputError, match="r1c4 no end can be reached"):
        tdplay.solve(world_from("SG#."))
    with pytest.raises(tdplay.InputError, match="a loop earns more"):
        tdplay.solve("grid:sutton-5x5", gamma=1)


def test_every_tied_action_is_a_best_one():
    best = tdplay.solve("grid:sutton-5x5").best_actions
    assert best[1].all()  # every move from A is its jump
    assert best[20].tolist() == [True, False, False, True]  # the corner: up or right


def test_sweeps_move_a_reward_back_one_state_at_a_time():
    sweeps = [sweep.values[:3].round(9).tolist() for sweep in solution_steps("grid:line")]
    assert sweeps == [[0, 0, 100], [0, 90, 100], [81, 90, 100], [81, 90, 100]]


def test_a_large_wandering_policy_gets_the_values_of_elimination(world_from, monkeypatch):
    rows = ["S" + "." * 59, *["." * 60] * 58, "." * 59 + "G"]
    world = world_from("\n".join(["gamma = 0.9999", "slip = 0.6", *rows])).dynamics
    policy = np.random.default_rng(0).integers(4, size=world.states)
    policy[-1] = -1
    eliminated = policy_values(world, policy)
    monkeypatch.setattr(policy_iteration, "_CHEAP_ELIMINATION", 0)
    monkeypatch.setattr("scipy.sparse.linalg.spsolve", None)
    np.testing.assert_allclose(policy_values(world, policy), eliminated, rtol=1e-8)
