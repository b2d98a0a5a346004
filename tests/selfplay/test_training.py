import json
import os
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

import tdplay
from tdplay.core import files
from tdplay.core.files import exclusive
from tdplay.core.nets.models import without_folders
from tdplay.core.runs.folder import KEPT_CHECKPOINTS, RunFolder
from tdplay.families.backgammon.presets import PRESETS as BACKGAMMON

RECIPES = {
    "online": {"preset": "td-gammon-0.0", "games": 400, "threads": 2},
    "deep": {
        **{"preset": "strong", "games": 60, "threads": 2, "hidden": (32, 16), "pruner": 16},
        **{"batch": 64, "average_from": 0.5, "window": 48, "huber": 0.02},
    },
}


def train(out, recipe="online", **changes):
    return tdplay.train(
        "backgammon", out=out, **{"seed": 1, "eval_every": 0, **RECIPES[recipe], **changes}
    )


def digest(trained):
    return tdplay.load_model(trained.model).digest()


def interrupt_early(report):
    if report.fraction > 0.3:
        report.stop()


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, recipe):
    unbroken = train(tmp_path / "unbroken", recipe)
    interrupted = train(tmp_path / "broken", recipe, progress=interrupt_early)
    assert not interrupted.finished and 0 < interrupted.games < unbroken.games

    def crash(report):
        if report.fraction > 0.75:
            raise MemoryError  # nothing is saved, as when the process is killed

    with pytest.raises(MemoryError):
        tdplay.resume(interrupted.folder, progress=crash)
    resumed = tdplay.resume(interrupted.folder)
    assert (resumed.games, digest(resumed)) == (RECIPES[recipe]["games"], digest(unbroken))
    logged = [[row["games"] for row in RunFolder(t.folder).metrics()] for t in (resumed, unbroken)]
    assert logged[0] == logged[1]
    assert digest(train(tmp_path / "other", recipe, seed=2)) != digest(unbroken)


def test_a_finished_run_is_extended_and_keeps_few_checkpoints(tmp_path):
    trained = train(tmp_path, games=100)
    assert digest(tdplay.resume(tmp_path)) == digest(trained)
    for games in (200, 400, 800):
        assert tdplay.resume(tmp_path, games=games).games == games
    kept = RunFolder(tmp_path).checkpoints()
    assert len(kept) == KEPT_CHECKPOINTS and int(kept[-1].stem) == 800
    with pytest.raises(tdplay.InputError, match="`hidden` cannot change"):
        tdplay.resume(tmp_path, hidden=3)


def test_a_run_goes_on_in_slices(tmp_path):
    paused = train(tmp_path, games=10**6, pause_after=0.002)
    assert not paused.finished
    assert tdplay.resume(tmp_path, pause_after=0.002).games > paused.games


def test_a_full_disk_leaves_a_run_that_resumes(tmp_path, monkeypatch):
    def fill_the_disk(report):
        if report.fraction > 0.5:
            monkeypatch.setattr(files.os, "fsync", lambda _: os.write(-1, b""))

    with pytest.raises(OSError):
        train(tmp_path / "full", progress=fill_the_disk)
    monkeypatch.undo()
    with (tmp_path / "full" / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"games": 9')
    assert RunFolder(tmp_path / "full").metrics()
    assert digest(tdplay.resume(tmp_path / "full")) == digest(train(tmp_path / "roomy"))
    assert RunFolder(tmp_path / "full").metrics()[-1]["games"] == 400


def test_a_run_can_be_read_while_it_trains(tmp_path):
    seen = set()

    def read(report):
        if report.fraction > 0.2:
            seen.add(
                (
                    tdplay.load_model(tmp_path).training["games"],
                    len(RunFolder(report.folder).metrics()),
                )
            )

    train(tmp_path, progress=read)
    assert len(seen) > 5


def test_a_folder_is_never_overwritten_or_shared(tmp_path):
    before = digest(trained := train(tmp_path / "run", games=10))
    with pytest.raises(tdplay.InputError, match="already holds a run"):
        train(trained.folder)
    with pytest.raises(tdplay.InputError, match="is not empty"):
        train(tmp_path)
    with exclusive(trained.folder), pytest.raises(tdplay.InputError, match="in use by another"):
        tdplay.resume(trained.folder, games=20)
    assert digest(trained) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"alpha": 1e6}, "diverged"),
        ({"recipe": "deep", "alpha": 1e6}, "diverged"),
        ({"lambda_": 1.5}, "`lambda_` must be from 0 to 1"),
        ({"alpha": "nan"}, "`alpha` takes a number"),
        ({"hidden": "64,x"}, "`hidden` takes a whole number"),
        ({"hidden": "64,64"}, "one hidden layer"),
        ({"games": 0}, "`games` must be"),
        ({"minutes": 1}, "not both"),
        ({"batch": 5}, "'batch'"),
        ({"preset": "td-gammon-2"}, "did you mean td-gammon-2"),
        ({"features": "wade"}, "did you mean wide"),
    ],
)
def test_a_fault_is_named(tmp_path, changes, message):
    with pytest.raises(tdplay.InputError, match=message):
        train(tmp_path, **changes)


def test_a_diverging_run_keeps_its_last_good_model(tmp_path, monkeypatch):
    good = digest(train(tmp_path, "deep"))
    monkeypatch.setattr("tdplay.td_lambda.deep.losses.PREMIUM_WEIGHT", np.inf)
    with pytest.raises(tdplay.InputError, match=r"diverged.*last good model is"):
        tdplay.resume(tmp_path, games=10**6)
    assert tdplay.load_model(tmp_path).digest() == good


@pytest.mark.parametrize(
    ("changes", "hidden", "batch"),
    [
        ({"threads": 2}, (192, 128), 1024),
        ({"games": 50_000, "threads": 8}, (192, 128), 1024),
        ({"threads": 2, "batch": 2048, "hidden": None}, (192, 128), 2048),
        ({"threads": 8}, (256, 192, 128), 2048),
        ({"minutes": 10, "threads": 1}, (256, 192, 128), 2048),
        ({"games": 500_000}, (256, 192, 128), 2048),
        ({"threads": 1, "device": "cuda"}, (256, 192, 128), 8192),
    ],
)
def test_backgammons_default_net_follows_the_cpu_time_and_yields_to_flags(changes, hidden, batch):
    settings = BACKGAMMON["quick"].begun(changes)
    assert (settings.hidden, settings.batch) == (hidden, batch)
    assert BACKGAMMON["quick"].resumed(settings.record(), {"minutes": 60}).hidden == hidden


@pytest.mark.parametrize("preset", ["quick", "strong"])
def test_a_gpu_plays_many_backgammon_games_at_once_unless_a_flag_says_otherwise(preset):
    assert BACKGAMMON[preset].begun({"device": "cuda"}).parallel_games == 65536
    assert BACKGAMMON[preset].begun({"device": "cuda", "parallel_games": 9}).parallel_games == 9
    assert BACKGAMMON[preset].begun({}).parallel_games <= 2048


def test_the_td_gammon_presets_are_as_published():
    shapes = {
        name.removeprefix("td-gammon-"): (preset.features, *preset.hidden, preset.plies)
        for name, preset in BACKGAMMON.items()
        if name.startswith("td-gammon-")
    }
    assert shapes == {
        "0.0": ("tesauro", 40, 1),
        "1.0": ("expert", 80, 1),
        "2.0": ("expert", 40, 2),
        "2.1": ("expert", 80, 2),
        "3.0": ("expert", 160, 3),
        "3.1": ("expert", 160, 3),
    }


def test_a_model_says_what_it_is(tmp_path):
    model = tdplay.load_model(train(tmp_path, games=10).model)
    assert (model.game, model.features, model.training["games"]) == ("backgammon", "tesauro", 10)
    assert model.training["settings"]["lambda_"] == 0.4


def test_a_damaged_model_is_named(tmp_path):
    path = train(tmp_path, games=10).model
    whole = path.read_bytes()
    newer = whole.replace(b'version\\": 2', b'version\\": 9')
    for content, message in [
        (whole[:-100], "damaged"),
        (whole[:-4] + np.float32(7).tobytes(), "checksum"),
        (b"", "damaged"),
        (newer, "upgrade tdplay"),
        ((tmp_path / "state.safetensors").read_bytes(), "not a tdplay model"),
    ]:
        path.write_bytes(content)
        with pytest.raises(tdplay.InputError, match=message):
            tdplay.load_model(path)


def test_a_model_for_another_game_is_named(tmp_path):
    with pytest.raises(tdplay.InputError, match="plays backgammon, not go5"):
        tdplay.load_player("go5", train(tmp_path, games=10).model)


@pytest.mark.parametrize("name", ["run-1-online", "run-1-deep", "run-2-deep", "run-1-policy"])
def test_stored_runs_open_play_and_resume(repository, tmp_path, name):
    folder = shutil.copytree(repository / "tests" / "stored" / name, tmp_path / name)
    games = json.loads((folder / "settings.json").read_text())["settings"]["games"]
    model = tdplay.load_model(folder)
    conditions = {"cubeless": True, "luck": False} if model.game == "backgammon" else {}
    player = f"{folder}:simulations=9" if model.has_policy else folder
    assert model.training["games"] == games
    assert tdplay.match(model.game, player, "random", 2, **conditions).games == 2
    assert tdplay.resume(folder, games=games + 5).games == games + 5


def test_a_refused_resume_leaves_the_run_as_it_was(tmp_path):
    before = (train(tmp_path).folder / "settings.json").read_text()
    with pytest.raises(tdplay.InputError, match="`ray` serves"):
        tdplay.resume(tmp_path, games=800, ray="auto")
    assert (tmp_path / "settings.json").read_text() == before


@pytest.mark.parametrize(
    ("full", "kept"),
    [
        ("/home/ann/my games/nim.py", "nim.py"),
        ("grid:/home/ann/a:b/maze.txt", "grid:maze.txt"),
        (r"grid:C:\Users\Ann\maze.txt", "grid:maze.txt"),
        (r"C:\Users\Ann\go7", "go7"),
        ("gym:family/Lake-v1:is_slippery=false", "gym:family/Lake-v1:is_slippery=false"),
    ],
)
def test_a_models_record_names_no_folder(full, kept):
    assert without_folders({"settings": {"initial": full}}) == {"settings": {"initial": kept}}


@pytest.mark.parametrize(("turns", "averaged"), [(100, True), (10**9, False)])
def test_averaged_targets_wait_for_enough_turns(tmp_path, turns, averaged):
    recipe = RECIPES["deep"] | {"games": 10, "average_from": 0, "average_after": turns}
    tdplay.train("backgammon", out=tmp_path, seed=1, **recipe)
    assert load_file(tmp_path / "state.safetensors")["averaged"] == averaged


@pytest.mark.parametrize(("average_from", "matters"), [(0, True), (1, False)])
def test_huber_leaves_sampled_targets_alone(tmp_path, average_from, matters):
    recipe = {"games": 5, "average_from": average_from}
    plain, robust = (
        digest(train(tmp_path / str(huber), "deep", huber=huber, **recipe)) for huber in (0, 0.001)
    )
    assert (plain != robust) == matters
