"""Maps and listed worlds: what they mean, and how their faults are named."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tdplay
from tdplay.games.gridworld.listed import read_listed
from tdplay.games.gridworld.maps import read_map

CLEAN = "slip = 0.2\nS..#\n.#.G\n"
STEP = '{ from = "a", action = "go", to = "b" }'


def outcomes(world, state, action):
    """{(next state, reward): probability}"""
    dynamics, legend = world.dynamics, world.legend
    pair = legend.find_state(state) * dynamics.actions + legend.find_action(action)
    found = {}
    for i in range(*dynamics.first[pair : pair + 2]):
        key = legend.state_name(dynamics.targets[i] % dynamics.states), dynamics.rewards[i]
        found[key] = found.get(key, 0) + dynamics.probabilities[i]
    return pytest.approx(found)


def test_a_slip_goes_to_either_side_and_a_wall_pays_the_bump(world_from):
    world = world_from("bump = -5\n" + CLEAN)
    expected = {("r1c2", -1): 0.8, ("r1c1", -5): 0.1, ("r2c1", -1): 0.1}
    assert outcomes(world, "r1c1", "right") == expected


def test_wind_gusts_and_stops_at_a_wall(world_from):
    world = world_from('wind = [2, 0]\ngusts = "2/3"\n.#\n..\n..\nSG')
    assert outcomes(world, "r4c1", "right") == {("r3c2", -1): 1 / 3, ("r2c2", -1): 2 / 3}
    assert outcomes(world, "r3c2", "down") == {("r4c2", -1): 1}


def test_a_teleport_acts_on_entering_and_a_jump_on_leaving(world_from):
    world = world_from('J = { jump = "G", reward = 7 }\nCSJ.G')
    assert outcomes(world, "r1c2", "left") == {("r1c2", -100): 1}
    assert outcomes(world, "r1c2", "right") == {("r1c3", -1): 1}
    assert outcomes(world, "r1c3", "up") == {("r1c5", 7): 1}


def test_rewards_may_be_random(world_from):
    world = world_from("step = [0, -2]\nG = { end = true, reward = [[9, 0.25], [1, 0.75]] }\n.SG")
    assert outcomes(world, "r1c2", "right") == {("r1c3", 9): 0.25, ("r1c3", 1): 0.75}
    assert outcomes(world, "r1c2", "left") == {("r1c1", 0): 0.5, ("r1c1", -2): 0.5}


@pytest.mark.parametrize("name", ["world-1.txt", "world-1.toml"])
def test_stored_worlds_still_open(repository, name):
    """A step costs 1, and the next, at half weight, pays 2 on average."""
    assert tdplay.solve(repository / "tests/stored" / name).values[:2].tolist() == [0, 2]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", " \t\n\n"),
        "# My maze\nSlip = 0.2\n  s..#\n  .#.g",
        "S . . #\n. # . G\nslip = 0.2  # sideways",
        "slip = 0.2\nS,.,.,#\n.,#,.,G\n,,,\n",
    ],
)
def test_the_way_a_map_is_saved_changes_nothing(world_from, text):
    for ours, clean in zip(world_from(text).dynamics, world_from(CLEAN).dynamics, strict=True):
        assert np.array_equal(ours, clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n..\n..G", "line 2: the map is ragged: this row has 2 cells, not 3"),
        ("gamma = 1\n\nS.?G", r"line 3, column 3: unknown symbol '\?'"),
        ("..G", "no start"),
        ("", "no map"),
        ("slip = 2\nSG", "slip must be a number from 0 to 1"),
        ("gama = 1\nSG", "did you mean gamma"),
        ("SG\nstep = ", "not valid TOML"),
        ("step = nan\nSG", "step must be a number"),
        ("step = [[1, 0.5], [2, 0.4]]\nSG", "probabilities of step sum to 0.9"),
        ("wind = [1]\nSG", "1 numbers, and the map has 2 columns"),
        ("SCSG", "'C' leads to 'S', which is on the map 2 times"),
        ("version = 2\nSG", "upgrade"),
        ("step = " + "[" * 5000 + "\nSG", "nested too deeply"),
        pytest.param("a." * 100_000 + "b = 1\nSG", "nested too deeply", id="deep key"),
        pytest.param(("S" * 2001 + "\n") * 2000, "4,002,000 cells, and the limit", id="cells"),
    ],
)
def test_a_faulty_map_is_named(world_from, text, message):
    with pytest.raises(tdplay.InputError, match=message):
        world_from(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f'ends = "b"\ntransitions = [{STEP[:-1]}, probability = 0.9 }}]',
            "probabilities of action 'go' in state 'a' sum to 0.9, not 1",
        ),
        (f"transitions = [{STEP}]", "no transition leaves 'b'"),
        (f'ends = ["a", "b"]\ntransitions = [{STEP}]', "transition 1 leaves 'a', which is an end"),
        (f'ends = "b"\nstart = "c"\ntransitions = [{STEP}]', "unknown state in start"),
        (f'ends = "b"\nstart = []\ntransitions = [{STEP}]', "the start sum to 0"),
        (f'ends = "b"\nlayout = "a"\ntransitions = [{STEP}]', "every state"),
        ('transitions = [{ from = "a", to = "b" }]', "transition 1 has no 'action'"),
        ("gamma = 0.9", "no transitions"),
    ],
)
def test_a_faulty_listed_world_is_named(world_from, text, message):
    with pytest.raises(tdplay.InputError, match=message):
        world_from(text, ".toml")


SIMPLE = '0 -1 0.5 2 true inf "S" "G" "" "a" "king" 1979-05-27 [] [1,2] [[1,1]] [[]]'
TABLES = '{} {end=true} {jump="G"} {teleport="."} {jump=[]} {reward=[]} {a=1}'
VALUES = st.sampled_from(SIMPLE.split() + TABLES.split())
KEYS = ["gamma", "moves", "step", "bump", "slip", "wind", "gusts", "max_steps", "S", "G", "A"]


@given(
    st.lists(st.tuples(st.sampled_from(KEYS), VALUES), max_size=2),
    st.lists(st.text("SG.#CA", min_size=2, max_size=2), max_size=3),
)
def test_any_map_is_a_sound_world_or_is_refused(fields, rows):
    text = "\n".join([*(f"{key} = {value}" for key, value in fields), "S.", *rows])
    try:
        world, _ = read_map(text, "any")
    except tdplay.InputError:
        return
    totals = np.add.reduceat(world.probabilities, np.unique(world.first)[:-1])
    assert totals == pytest.approx(1)
    assert (
        (world.offered().any(axis=1)[world.targets % world.states]).tolist()
        == (world.targets < world.states).tolist()
    )


@given(st.sampled_from(["start", "states", "layout", "gamma", "max_steps"]), VALUES, VALUES)
def test_any_listed_world_is_read_or_refused(key, value, reward):
    step = STEP.replace("}", f", reward = {reward} }}")
    try:
        world, _ = read_listed(f'{key} = {value}\nends = "b"\ntransitions = [{step}]', "any")
    except tdplay.InputError:
        return
    assert world.probabilities.sum() == pytest.approx(1)
