import numpy as np
import pytest
import torch

from tdplay.core.jit.compiler import kernel
from tdplay.core.jit.simd import REGISTER, store
from tdplay.core.nets import winograd

INPUTS, OUTPUTS = 64, winograd.COLUMNS


@kernel
def convolve(tiling, weights, layer, length, out):
    step = winograd.transform(tiling, layer, length)
    winograd.multiply(tiling, weights, INPUTS)
    for tile in range(len(tiling.points)):
        for at in range(0, OUTPUTS, REGISTER):
            sums = winograd.convolved(tiling, tile, at)
            for i in range(len(sums)):
                store(out[tiling.points[tile, i]], at, sums[i] * step)


def assert_convolves_as_torch_does(board, kernels):
    rows, columns, _ = board.shape
    layer = np.pad(board.reshape(-1, INPUTS), ((0, 2), (0, 0))).astype(np.float32)
    (weights,), scales = winograd.pack(kernels)
    out, tiling = np.zeros((len(layer), OUTPUTS), np.float32), winograd.new_tiling(*board.shape)
    convolve(tiling, weights.copy(), layer, float(np.linalg.norm(layer)), out)
    exact = torch.conv2d(torch.tensor(board).permute(2, 0, 1), torch.tensor(kernels), padding=1)
    exact = exact.reshape(OUTPUTS, rows * columns).T.numpy()
    assert np.linalg.norm(out[:-2] * scales - exact) < 0.01 * np.linalg.norm(exact)
    assert not out[-2].any()


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (5, 5), (6, 7), (9, 9), (3, 10)])
def test_any_board_is_convolved_as_torch_does(shape):
    random = np.random.default_rng(0)
    board, kernels = (
        random.normal(size=(*shape, INPUTS)),
        random.normal(size=(OUTPUTS, INPUTS, 3, 3)),
    )
    assert_convolves_as_torch_does(board, kernels)


@pytest.mark.parametrize("channels", [1, INPUTS])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_board_that_lies_all_along_one_term_overflows_nothing(channels, sign):
    board, kernels = np.zeros((9, 9, INPUTS)), np.zeros((OUTPUTS, INPUTS, 3, 3))
    row = np.array([2, -1, -2, 1, 0])  # the first of Bᵀ
    board[2:7, 2:7, :channels] = sign * np.outer(row, row)[..., None]
    kernels[:, :channels, 0, 0] = 1
    assert_convolves_as_torch_does(board, kernels)
