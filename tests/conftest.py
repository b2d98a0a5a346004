import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, and torch's threads spin while they wait for a busy core.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def saved_games_stay_out_of_the_users_folder(tmp_path_factory):
    os.environ["TDPLAY_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def outside_data():
    """The folder of outside test data. Tests that need it are skipped without it."""
    folder = os.environ.get("TDPLAY_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TDPLAY_TEST_DATA does not name a folder")
    return Path(folder)


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parent.parent


@pytest.fixture
def torch_thread_counts():
    """As a host that gives torch three threads: gathers the counts that any layer then runs at."""
    import torch

    counts, found = set(), torch.get_num_threads()
    torch.set_num_threads(3)
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda *_: counts.add(torch.get_num_threads())
    ):
        yield counts
    torch.set_num_threads(found)


@pytest.fixture
def tdplay_command(tmp_path):
    """Runs the real command in an empty folder, and checks its exit status."""

    def run(*arguments, input=None, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "tdplay", *map(str, arguments)],
            cwd=tmp_path,
            input=input or "",
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
