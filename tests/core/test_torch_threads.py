import os
import subprocess
import sys
import threading

import pytest
import torch

from tdplay.core.nets.torch_threads import TorchThreads, one_torch_thread

CPU = torch.device("cpu")


def test_importing_tdplay_leaves_the_environment_alone():
    script = "import os; found = dict(os.environ); import tdplay; assert os.environ == found"
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0


def test_the_hosts_count_comes_back_after_an_error(torch_thread_counts):
    with pytest.raises(ZeroDivisionError), one_torch_thread():
        TorchThreads(2, CPU).map(lambda divisor: 1 / divisor, [1, 0])
    seen = [torch.get_num_threads()]
    later = threading.Thread(target=lambda: seen.append(torch.get_num_threads()))
    later.start()
    later.join()
    assert seen == [3, 3]


def test_pieces_run_side_by_side_each_single_threaded(torch_thread_counts):
    barrier = threading.Barrier(3, timeout=60)

    def task(piece):
        barrier.wait()
        return piece, torch.get_num_threads()

    assert TorchThreads(3, CPU).map(task, "abc") == [("a", 1), ("b", 1), ("c", 1)]
    assert torch.get_num_threads() == 3


@pytest.mark.parametrize(
    ("threads", "device", "rows", "sizes"),
    [
        (3, "cpu", 50, [16, 17, 17]),
        (8, "cpu", 33, [16, 17]),
        (2, "cpu", 1, [1]),
        (8, "cuda", 99, [99]),
    ],
)
def test_shards_cover_a_batch_and_are_not_too_small(threads, device, rows, sizes):
    shards = [
        range(rows)[shard] for shard in TorchThreads(threads, torch.device(device)).shards(rows)
    ]
    assert [len(shard) for shard in shards] == sizes
    assert [row for shard in shards for row in shard] == list(range(rows))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(("most", "passes"), [(50, [0, 16, 33]), (16, [0, 16, 24, 33, 41])])
def test_the_gradient_of_shards_is_that_of_the_batch(monkeypatch, layout, most, passes):
    monkeypatch.setattr("tdplay.core.nets.torch_threads.MOST_ROWS", most)
    layer = torch.nn.Conv2d(3, 4, 2).double()
    inputs = torch.randn(50, 3, 5, 5, generator=torch.Generator().manual_seed(0)).double()
    inputs, weights = inputs.contiguous(memory_format=layout), list(layer.parameters())
    expected = torch.autograd.grad(layer(inputs).square().mean(), weights)
    starts = TorchThreads(3, CPU).backward(
        lambda rows: (layer(inputs[rows]).square().mean(), rows.start), 50, weights
    )
    assert starts == passes
    torch.testing.assert_close([weight.grad for weight in weights], list(expected))
    assert layer.weight.grad.stride() == layer.weight.stride()
