import numpy as np
import pytest
import torch
from torch.nn import functional

from tdplay.core.nets.models import load_model
from tdplay.core.nets.torch_threads import TorchThreads
from tdplay.gpu_dqn_atari.emulators import Arrival
from tdplay.gpu_dqn_atari.frame_replay import Transitions
from tdplay.gpu_dqn_atari.learner import LEAST_WEIGHTS, CentredRmsProp, DqnLearner, step_on_gpu
from tdplay.gpu_dqn_atari.q_network import FRAME_BYTES, GreedyPolicy, QNetwork
from tdplay.gpu_dqn_atari.settings import DqnSettings

SMALL = DqnSettings(channels=(3, 2, 2), hidden=(5,))


def random_screens(*shape):
    generator = torch.Generator().manual_seed(0)
    return torch.randint(256, (*shape, 84, 84), dtype=torch.uint8, generator=generator)


def test_patches_give_the_papers_first_convolution():
    network, screens = QNetwork.untrained(SMALL, 3, None, seed=0), random_screens(2, 4)
    stacks = network.frames(screens.flatten(0, 1)).view(2, 4, FRAME_BYTES)
    layer = network.layers.convolutions[0]
    eight_by_eight = functional.pixel_shuffle(layer.weight, 4)
    expected = functional.conv2d(screens / 255, eight_by_eight, layer.bias, stride=4)
    torch.testing.assert_close(layer(network.inputs(stacks)), expected)


@pytest.mark.parametrize("layers", ["papers", "light"])
@pytest.mark.parametrize("batch", [1, 5])
def test_skipping_the_scenery_changes_neither_values_nor_gradients(layers, batch):
    settings = DqnSettings(channels=(16, 48, 32), hidden=(5,), layers=layers)
    dense, sparse = (QNetwork.untrained(settings, 3, None, seed=0) for _ in range(2))
    assert sparse.placed(torch.device("cpu"), bfloat16=False).is_sparse
    sprites = random_screens(batch * 4)
    screens = torch.where(sprites == 1, 200, sprites[0].T)
    stacks = dense.frames(screens.contiguous()).view(batch, 4, FRAME_BYTES)
    found = []
    for network in (dense, sparse):
        values = network(stacks)
        found.append([values, *torch.autograd.grad(values.square().sum(), network.parameters())])
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-6)


def test_the_2015_net_has_the_papers_number_of_weights():
    network = QNetwork.untrained(DqnSettings(), 18, None, seed=0)
    layers = [(4 * 8 * 8, 32), (32 * 4 * 4, 64), (64 * 3 * 3, 64), (64 * 7 * 7, 512), (512, 18)]
    expected = sum((inputs + 1) * outputs for inputs, outputs in layers)
    assert sum(weight.numel() for weight in network.parameters()) == expected


def test_an_actor_starts_a_new_stack_with_each_game():
    network = QNetwork.untrained(SMALL, 3, np.full((84, 84), 10, np.uint8), seed=0)
    actor, seen = GreedyPolicy(network, 1, torch.Generator()), []
    for shade, fresh in [(11, True), (12, False), (7, False), (14, True), (15, False)]:
        screens, flags = np.full((1, 84, 84), shade, np.uint8), np.array([fresh])
        actor.act(Arrival(screens, np.zeros(1), flags, flags, np.zeros(1)), 0)
        seen.append(actor.stacks[0, :, 0].tolist())
    assert seen == [[1, 1, 1, 1], [1, 1, 1, 2], [1, 1, 2, 3], [4, 4, 4, 4], [4, 4, 4, 5]]


def make_constant(network, values):
    with torch.no_grad():
        network.layers.dense[-1].weight.zero_()
        network.layers.dense[-1].bias.copy_(torch.tensor(values))


@pytest.mark.parametrize(
    ("changes", "errors", "loss", "slopes"),
    [
        # The first step earns 1 and goes on, from Q = 0.5; the second earns 1 and ends, from 1.5.
        ({}, [1 + 0.9 * 4 - 0.5, -0.5], (3.6 + 0.125) / 2, [-1 / 2, 0.5 / 2]),
        ({"double": True}, [1 + 0.9 * 2 - 0.5, -0.5], (1.8 + 0.125) / 2, [-1 / 2, 0.5 / 2]),
        # The first step's action is 1 behind the best, and the second's is the best.
        ({"action_gap": 0.6}, [4.1 - 0.6, -0.5], (3.0 + 0.125) / 2, [-1 / 2, 0.5 / 2]),
        (
            {"target_steps": 0, "clip_error": False},
            [1 + 0.9 * 1.5 - 0.5, -0.5],
            (1.85**2 / 2 + 0.125) / 2,
            [-1.85 / 2, 0.5 / 2],
        ),
    ],
)
def test_the_loss_and_its_gradient_match_a_worked_example(changes, errors, loss, slopes):
    network = QNetwork.untrained(SMALL, 2, None, seed=0)
    learner = DqnLearner(network, None, SMALL.changed(changes), torch.Generator())
    make_constant(learner.target, [4.0, 2.0])
    make_constant(network, [0.5, 1.5])
    stacks, ones = torch.zeros(2, 4, FRAME_BYTES, dtype=torch.uint8), torch.ones(2)
    batch = Transitions(
        None, stacks, torch.arange(2), ones[None], torch.tensor([[0.9, 0]]), stacks, ones
    )
    found_loss, found_errors, _ = learner.loss(batch)
    found_loss.backward()
    assert found_errors.tolist() == pytest.approx(errors)
    assert found_loss.item() == pytest.approx(loss)
    assert network.layers.dense[-1].bias.grad.tolist() == pytest.approx(slopes)


def test_rmsprop_on_a_mean_loss_is_the_papers_on_a_summed_one():
    network = QNetwork.untrained(SMALL, 2, None, seed=0)
    optimiser = DqnLearner(network, None, SMALL, torch.Generator()).optimiser
    assert isinstance(optimiser, CentredRmsProp)
    bias = network.layers.dense[-1].bias
    expected, mean, square = bias[0].item(), 0.0, 0.0
    for summed in [0.3, -2.0, 0.01, 5.0]:
        mean, square = 0.95 * mean + 0.05 * summed, 0.95 * square + 0.05 * summed**2
        expected -= 0.00025 * summed / (square - mean**2 + 0.01) ** 0.5
        for weight in network.parameters():
            weight.grad = torch.full_like(weight, summed / 32)
        optimiser.step()
        assert bias[0].item() == pytest.approx(expected, abs=1e-7)


def test_rmsprop_on_cpu_threads_equals_that_for_a_gpu():
    random, rate = torch.Generator().manual_seed(0), torch.tensor(0.01)
    weights = [torch.zeros(3, LEAST_WEIGHTS + 1), torch.zeros(2)]
    twins = [[torch.zeros_like(weight) for _ in range(4)] for weight in weights]
    optimiser = CentredRmsProp(weights, rate, 1e-3, TorchThreads(3, rate.device))
    for _ in range(3):
        for weight, twin in zip(weights, twins, strict=True):
            weight.grad = twin[1].normal_(generator=random).clone()
        optimiser.step()
        step_on_gpu(twins, rate, 1e-3)
    torch.testing.assert_close(weights, [twin[0] for twin in twins])


@pytest.mark.parametrize("bounds", [None, np.array([[-1, -1], [1, 1]], np.float32)])
def test_a_stored_layer_norm_is_what_the_format_says(bounds, tmp_path):
    settings = SMALL.changed({"layer_norm": True})
    QNetwork.untrained(settings, 3, bounds, seed=0).to_model("pong").save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    (hidden, hidden_bias), (output, output_bias) = model.networks["main"].dense_layers()
    inputs = np.random.default_rng(0).random((4, hidden.shape[1]), np.float32)
    sums = inputs @ hidden.T + hidden_bias
    spread = np.sqrt(sums.var(1, keepdims=True) + 0.001)
    units = np.maximum(0, (sums - sums.mean(1, keepdims=True)) / (2 * spread))
    found = QNetwork.from_model(model).layers.densely(torch.tensor(inputs)).detach()
    np.testing.assert_allclose(found, units @ output.T + output_bias, atol=1e-5)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_a_frozen_copy_gives_the_same_values(layer_norm):
    network = QNetwork.untrained(SMALL.changed({"layer_norm": layer_norm}), 3, None, seed=0)
    network.in_bfloat16 = True
    stacks = random_screens(2, 4).flatten(2)
    assert torch.equal(network.frozen()(stacks), network(stacks))
