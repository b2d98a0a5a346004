import json
import os
import signal
import subprocess
import sys
import time

import pytest

import tdplay
from tdplay.core.workers import allowed_cpus

TRAIN = ["train", "backgammon", "--preset", "td-gammon-0.0"]


def start(folder, *arguments, **options):
    command = [sys.executable, "-m", "tdplay", *TRAIN, "--json", "--no-evaluate", *arguments]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, **options)


def test_train_reports_strength_and_what_to_type_next(tdplay_command, tmp_path):
    done = tdplay_command(*TRAIN, "--games", 3000, "--threads", 1, "--out", "my run: 1", "--json")
    result = json.loads(done.stdout)
    assert (
        result["games"] == tdplay.load_model(tmp_path / result["model"]).training["games"] == 3000
    )
    low, high = result["strength"]["default"]["interval"]
    assert -3 < low < high < 0
    assert "tdplay play backgammon --against 'my run: 1'" in done.stderr
    picture = tdplay_command("plot", "my run: 1").stdout.strip()
    assert (tmp_path / picture).read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_a_run_that_resumes(tmp_path, name):
    def heed_signals():  # a test runner may have been started with them ignored
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    process = start(tmp_path, "--games", "100000", "--out", "run", preexec_fn=heed_signals)
    while not (tmp_path / "run" / "metrics.jsonl").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(getattr(signal, name))
    printed = process.communicate()[0]
    games = 0 if name == "SIGKILL" else json.loads(printed)["games"]
    assert games < 100_000
    if games:
        assert tdplay.load_model(tmp_path / "run").training["games"] == games
    assert tdplay.resume(tmp_path / "run", pause_after=0.001).games > games


def test_starts_at_once_get_folders_of_their_own(tmp_path):
    processes = [
        start(tmp_path, "--games", "20", "--seed", "1", "--threads", "1") for _ in range(4)
    ]
    models = {json.loads(process.communicate()[0])["model"] for process in processes}
    assert len(models) == 4
    assert len({tdplay.load_model(tmp_path / model).digest() for model in models}) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_thread_count_follows_the_cpus_allowed():
    before = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, [min(before)])
        assert allowed_cpus() == 1
    finally:
        os.sched_setaffinity(0, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train"], "name a game"),
        (["train", "backgamon"], "did you mean backgammon"),
        (["train", "--resume", "nowhere"], "not a run folder"),
        (["train", "missing.py"], "missing.py: No such file"),
        (["plot", "."], "not a run folder"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tdplay_command, arguments, message):
    assert message in tdplay_command(*arguments, status=2).stderr


def test_help_and_list_name_everything(tdplay_command):
    assert "1-ply is the raw net" in " ".join(tdplay_command("--help").stdout.split())
    listed = json.loads(tdplay_command("list", "--json").stdout)
    assert "td-gammon-2.1" in listed["backgammon_presets"]
    assert "backgammon" in listed["shipped_models"]
