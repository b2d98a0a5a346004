import numpy as np
import pytest
import torch

from tdplay.core.returns import discounted_sums, greedy_values, lambda_returns


def n_step_return(rewards, discounts, next_values, start, steps):
    total, weight = 0.0, 1.0
    for t in range(start, start + steps):
        total, weight = total + weight * rewards[t], weight * discounts[t]
    return total + weight * next_values[start + steps - 1]


@pytest.mark.parametrize("array", [np.array, torch.tensor])
@pytest.mark.parametrize("lambda_", [0.0, 0.7, 1.0])
def test_the_lambda_return_is_the_weighted_mean_of_n_step_returns(array, lambda_):
    random = np.random.default_rng(0)
    rewards, values = random.normal(size=(2, 6, 5, 3))
    discounts = 0.9 * (random.random((6, 5, 1)) > 0.2)
    targets, factors = rewards + discounts * values, lambda_ * discounts
    returns = lambda_returns(array(targets), array(values), array(factors))
    for t in range(6):
        shares = [(1 - lambda_) * lambda_**n for n in range(5 - t)] + [lambda_ ** (5 - t)]
        expected = sum(
            share * n_step_return(rewards, discounts, values, t, n + 1)
            for n, share in enumerate(shares)
        )
        np.testing.assert_allclose(returns[t], expected)


def test_sums_leave_their_terms_alone():
    terms = np.ones(3)
    assert discounted_sums(terms, np.full(3, 0.5), tail=4).tolist() == [2.25, 2.5, 3]
    assert terms.tolist() == [1, 1, 1]


def test_one_net_chooses_and_the_other_values():
    values, chooser = torch.tensor([[1.0, 5.0]]), torch.tensor([[3.0, 2.0]])
    assert greedy_values(values, values) == 5
    assert greedy_values(values, chooser) == 1
