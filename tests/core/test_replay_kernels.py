"""The compiled replay draws what the torch one draws."""

import numpy as np
import pytest
import torch

from tdplay.core import replay_kernels as kernels
from tdplay.core.replay import Column, Priorities, Ring

CPU = torch.device("cpu")


def seeded():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize(("capacity", "written"), [(1, 3), (7, 4), (7, 19), (16, 16)])
def test_rows_lie_in_the_same_slots_and_are_drawn_alike(capacity, written):
    ring = Ring(capacity, {"row": Column((), torch.int64)}, CPU)
    ring.add(row=torch.arange(written))
    slots = kernels.new_slots(capacity)
    rows = {kernels.claim(slots): row for row in range(written)}
    assert [rows[slot] for slot in range(len(ring))] == ring["row"][: len(ring)].tolist()
    in_reverse = [rows[kernels.by_age(slots, age)] for age in range(kernels.filled(slots))]
    assert in_reverse == sorted(rows.values(), reverse=True)
    fractions = torch.rand(200, generator=seeded(), dtype=torch.float64).tolist()
    assert [kernels.uniform_slot(slots, f) for f in fractions] == ring.draw(200, seeded()).tolist()


def test_priorities_give_the_same_shares_and_weights():
    given = np.random.default_rng(0).integers(0, 5, 37).astype(np.float32)
    ours, theirs = kernels.new_slots(50), Priorities(50, CPU)
    theirs[torch.arange(37)] = torch.tensor(given)
    for priority in given:
        kernels.set_priority(ours, kernels.claim(ours), priority)
    total = int(given.sum())
    evenly = [kernels.prioritised_slot(ours, (i + 0.5) / total) for i in range(total)]
    assert np.bincount(evenly, minlength=37).tolist() == given.tolist()
    drawn = theirs.draw(200_000, seeded()).bincount(minlength=37) / 200_000
    assert drawn.numpy() == pytest.approx(given / total, abs=0.002)
    weights = np.array([kernels.importance(ours, slot, 0.4) for slot in evenly])
    assert weights / weights.max() == pytest.approx(
        theirs.weights(torch.tensor(evenly), 0.4).numpy()
    )
    assert given[kernels.prioritised_slot(ours, 1 - 2**-53)] > 0
