import torch

import tdplay
from tdplay.core.nets.models import load_model

SMALL = {"channels": 8, "blocks": 1, "parallel_games": 16, "batch": 100, "seed": 1, "threads": 2}


def test_threads_repeat_a_run_and_leave_the_hosts_count(tmp_path, torch_thread_counts):
    runs = [tdplay.train("go3", out=tmp_path / name, games=60, **SMALL) for name in "ab"]
    assert load_model(runs[0].model).digest() == load_model(runs[1].model).digest()
    assert torch_thread_counts == {1}
    assert torch.get_num_threads() == 3
