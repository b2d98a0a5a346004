"""Watkins's Q(λ), Sarsa(λ) and TD(λ) on any model, with replay and a target held fixed.

    δ = r + γ ahead(s') - Q(s, a)       z = γλ z + α ∇Q(s, a) / |∇Q(s, a)|²       w += δ z

Dividing by the gradient's squared length makes α the share of the error that an update mends,
whatever the model. For a table that length is 1. No gradient flows through `ahead`.
"""

from typing import NamedTuple

import numpy as np

from tdplay.core import replay_kernels as replay
from tdplay.core import traces as tracing
from tdplay.core.compiler import copy_row, inline, kernel, routine
from tdplay.core.randomness import uniform
from tdplay.games.gridworld.dynamics import Dynamics, Index, draw_outcome, draw_start, is_offered
from tdplay.td_lambda.control.behaviour import (
    NONE,
    Played,
    Progress,
    Schedule,
    choose,
    largest,
    next_rate,
)
from tdplay.td_lambda.control.q_network import QNetwork, backward, forward

Q_LEARNING, SARSA, STATE_VALUES = range(3)
NO_REPLAY, UNIFORM, REVERSED, PRIORITISED = range(4)
PRIORITY_POWER, PRIORITY_FLOOR = 0.6, 1e-3
_UPDATES, _LOGGED, _EFFORT = range(3)


class Rule(NamedTuple):
    learner: int
    lambda_: float
    replay: int
    replays: int  # for each step
    target_interval: int  # 0 if the target uses the latest weights
    ceiling: float  # no state is taken to be worth more
    beta: float  # how fully prioritised replay's bias is corrected


class Experience(NamedTuple):
    state: int
    action: int
    paid: float  # the reward; kernels keep that name for a game's method
    target: Index  # the next state, with `states` added if the episode ended there


class Memory(NamedTuple):
    slots: replay.Slots
    rows: np.ndarray  # (capacity, 4) float64 experiences
    frozen: np.ndarray  # the target's weights
    counters: np.ndarray  # (3,) int64
    log: np.ndarray  # (room, 9) float64: an experience, then before, ahead, α, after, replayed
    action_values: np.ndarray  # (actions,) float32 scratch


class Agent(NamedTuple):
    world: Dynamics
    net: QNetwork
    traces: tracing.Traces
    memory: Memory
    progress: Progress


@inline
def _rate_actions(agent: Agent, weights: np.ndarray, state: int) -> None:
    """Fill `action_values` from a model of Q."""
    forward(agent.net, weights, state)
    for action in range(agent.world.actions):
        offered = is_offered(agent.world, state * agent.world.actions + action)
        agent.memory.action_values[action] = agent.net.sums[-1, action] if offered else -np.inf


@routine
def _look_ahead(world: Dynamics, net: QNetwork, state: int, values: np.ndarray) -> None:
    """Rate the actions from a model of state values, by their outcomes, as TD-Gammon does."""
    for action in range(world.actions):
        pair = state * world.actions + action
        values[action] = 0 if is_offered(world, pair) else -np.inf
        for i in range(world.first[pair], world.first[pair + 1]):
            values[action] += world.probabilities[i] * world.rewards[i]
            if world.targets[i] < world.states:
                forward(net, net.weights, np.int64(world.targets[i]))
                values[action] += world.probabilities[i] * world.gamma * net.sums[-1, 0]


@inline
def _behave(agent: Agent, rule: Rule, epsilon: float, state: int) -> int:
    if rule.learner == STATE_VALUES:
        _look_ahead(agent.world, agent.net, state, agent.memory.action_values)
    else:
        _rate_actions(agent, agent.net.weights, state)
    return choose(agent.world, state, agent.memory.action_values, epsilon, agent.progress.stream)


@inline
def _ahead(agent: Agent, rule: Rule, state: int, action: int) -> np.float32:
    """What the learner takes the next state to be worth. Only Sarsa heeds the next `action`."""
    if state >= agent.world.states:
        return np.float32(0)
    if rule.learner == Q_LEARNING:
        _rate_actions(agent, agent.memory.frozen, state)
        return largest(agent.memory.action_values)
    forward(agent.net, agent.memory.frozen, state)
    return agent.net.sums[-1, action if rule.learner == SARSA else 0]


@routine
def _update(
    agent: Agent, rule: Rule, schedule: Schedule, step: Experience, action: int, weight: float
) -> float:
    """Learn from one experience, with `action` to follow; return the TD error.

    A replayed one comes with its `weight`, and leaves the traces alone. A new one has NONE.
    """
    world, net, traces, memory, progress = agent
    ahead = min(_ahead(agent, rule, step.target, action), np.float32(rule.ceiling))
    traced = rule.lambda_ > 0 and weight == NONE
    if traced and rule.learner == Q_LEARNING:
        _rate_actions(agent, net.weights, step.state)
        if memory.action_values[step.action] < largest(memory.action_values):
            tracing.clear(traces)  # what follows an exploring move says nothing of the greedy path
    else:
        forward(net, net.weights, step.state)
    output = 0 if rule.learner == STATE_VALUES else step.action
    before = net.sums[-1, output]
    error = np.float32(step.paid) + np.float32(world.gamma) * ahead - before
    rate = next_rate(schedule, progress, step.state * net.widths[-1] + output) * abs(weight)
    size = rate / backward(net, output)
    for layer in range(len(net.widths)):
        slopes = net.slopes[layer, : net.widths[layer]]
        for i in range(net.counts[layer]):
            row, factor = net.rows[layer, i], size * net.values[layer, i]
            if traced:
                tracing.accumulate(traces, row, 0, factor, slopes)
            else:
                tracing.add_scaled(net.weights[row], factor * error, slopes)
    if traced:
        memory.action_values[0] = error
        tracing.apply(traces, net.weights, memory.action_values)
        tracing.decay(traces, world.gamma * rule.lambda_)

    memory.counters[_EFFORT] += 8 + traces.used[0] * traced
    memory.counters[_UPDATES] += 1
    if rule.target_interval and memory.counters[_UPDATES] % rule.target_interval == 0:
        for row in range(len(net.weights)):
            copy_row(memory.frozen[row], net.weights[row])
    if memory.counters[_LOGGED] < len(memory.log):
        line = memory.log[memory.counters[_LOGGED]]
        memory.counters[_LOGGED] += 1
        forward(net, net.weights, step.state)
        line[0], line[1], line[2], line[3] = step
        line[4], line[5], line[6], line[7] = before, ahead, rate, net.sums[-1, output]
        line[8] = weight != NONE
    return error


@inline
def _next_action(agent: Agent, rule: Rule, epsilon: float, state: int) -> int:
    going_on = rule.learner == SARSA and state < agent.world.states
    return _behave(agent, rule, epsilon, state) if going_on else NONE


@inline
def _prioritise(slots: replay.Slots, slot: int, error: float) -> None:
    replay.set_priority(slots, slot, (abs(error) + PRIORITY_FLOOR) ** PRIORITY_POWER)


@inline
def _replay(agent: Agent, rule: Rule, schedule: Schedule, span: int) -> None:
    """Learn again from `replays` times `span` stored steps: in reverse, those are the newest."""
    slots, stream = agent.memory.slots, agent.progress.stream
    for turn in range(rule.replays * span):
        slot, weight = replay.by_age(slots, turn % span), 1.0
        if rule.replay == UNIFORM:
            slot = replay.uniform_slot(slots, uniform(stream))
        elif rule.replay == PRIORITISED:
            slot = replay.prioritised_slot(slots, uniform(stream))
            weight = min(1.0, replay.importance(slots, slot, rule.beta))
        row = agent.memory.rows[slot]
        step = Experience(int(row[0]), int(row[1]), row[2], int(row[3]))
        action = _next_action(agent, rule, schedule.epsilon, step.target)  # by today's policy
        error = _update(agent, rule, schedule, step, action, weight)
        if rule.replay == PRIORITISED:
            _prioritise(slots, slot, error)


@kernel
def observe(agent: Agent, rule: Rule, schedule: Schedule, step: Experience, last: bool) -> None:
    """Learn from an episode's next step and replay what is due. Sarsa follows `place`'s action."""
    slots, place = agent.memory.slots, agent.progress.place
    if place[1] == NONE:
        place[1] = _next_action(agent, rule, schedule.epsilon, step.target)
    error = _update(agent, rule, schedule, step, place[1], float(NONE))
    place[0], place[2] = step.target, place[2] + 1
    if rule.replay != NO_REPLAY:
        slot = replay.claim(slots)
        row = agent.memory.rows[slot]
        row[0], row[1], row[2], row[3] = step
        if rule.replay == PRIORITISED:
            _prioritise(slots, slot, error)
        span = min(place[2], slots.capacity) * last if rule.replay == REVERSED else 1
        _replay(agent, rule, schedule, span)
    if last:
        tracing.clear(agent.traces)
        place[0], place[1], place[2] = NONE, NONE, 0


@kernel
def play(agent: Agent, rule: Rule, schedule: Schedule, episodes: int, effort: int) -> Played:
    """Act and learn, until the episodes are done or about `effort` rows have been updated."""
    world, progress, place = agent.world, agent.progress, agent.progress.place
    completed, taken, total = 0, 0, 0.0
    agent.memory.counters[_EFFORT] = 0
    while completed < episodes and agent.memory.counters[_EFFORT] < effort:
        state = draw_start(world, progress.stream) if place[0] == NONE else place[0]
        action = _behave(agent, rule, schedule.epsilon, state) if place[1] == NONE else place[1]
        outcome = draw_outcome(world, state * world.actions + action, progress.stream)
        step = Experience(state, action, world.rewards[outcome], np.int64(world.targets[outcome]))
        last = step.target >= world.states or place[2] + 1 >= schedule.max_steps
        place[1] = NONE
        observe(agent, rule, schedule, step, last)
        taken += 1
        progress.earned[0] += step.paid
        if last:
            completed, total = completed + 1, total + progress.earned[0]
            progress.earned[0] = 0
    return Played(completed, taken, total)


def take_log(memory: Memory) -> np.ndarray:
    """The updates that were logged since the last call."""
    count, memory.counters[_LOGGED] = memory.counters[_LOGGED], 0
    return memory.log[:count].copy()
