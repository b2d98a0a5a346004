"""The real program at a terminal of 80 by 24."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

pexpect = pytest.importorskip("pexpect")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")

OPENING_31 = "XGID=-b----E-C---eE---c-e----B-:0:0:1:31:0:0:0:0:10"
# Whatever the person does with 21, the opponent is so far ahead that it doubles.
ABOUT_TO_BE_DOUBLED = "XGID=---CCCC--------------bbb--:0:0:1:21:0:0:0:0:10"


@pytest.fixture
def spawn():
    children = []

    def spawn(*options, **environment):
        arguments = ["-m", "tdplay", "play", "backgammon", "--save", "game", *options]
        environment = os.environ | {"TERM": "xterm-256color", "PYTHONUTF8": "1", **environment}
        children.append(
            pexpect.spawn(
                sys.executable,
                arguments,
                600,
                env=environment,
                encoding="utf-8",
                dimensions=(24, 80),
            )
        )
        return children[-1]

    yield spawn
    for child in children:
        child.close(force=True)


def actions():
    return json.loads(Path("game.json").read_text())["match"]["games"][0]["actions"]


def test_colour_completion_history_and_a_kill(spawn, run):
    child = spawn("--position", OPENING_31, "--seed", "1")
    child.expect("Your play for 31:")
    assert "●" in child.before and "48;5;" in child.before
    screen = re.sub(r"\x1b\[[\d;?]*\w", "", child.before[child.before.index(" 13 14") :])
    assert len(screen.splitlines()) <= 22
    assert max(map(len, screen.splitlines())) <= 80
    child.send("8/5 6/5\r")
    child.expect(r"Roll \(Enter\) or double\?")
    child.send("und\t")
    child.expect("o")
    child.send("\r")
    child.expect("Your play for 31:")
    child.send("\x1b[A\x1b[A\r")
    child.expect(r"Roll \(Enter\) or double\?")
    child.send("\r")
    child.expect(r"Your play for (\d\d):")
    child.kill(signal.SIGKILL)
    child.wait()
    assert actions()[0] == "31 8/5 6/5"
    resumed = run("play", "backgammon", "--resume", "game.json")[1]
    assert f"Your play for {child.match[1]}:" in resumed


def test_typed_ahead_input_never_answers_the_cube_and_no_color_is_heeded(spawn):
    child = spawn("--position", ABOUT_TO_BE_DOUBLED, NO_COLOR="1")
    child.expect("Your play for 21:")
    assert " X " in child.before and not re.search(r"\x1b\[[\d;]*[1-9][\d;]*m", child.before)
    child.send("1\rtake\rtake\r")
    child.expect("Take or drop")
    child.send("\r")
    child.expect("Type take or drop")
    child.expect("Take or drop")
    child.sendintr()
    child.expect("--resume")
    child.expect(pexpect.EOF)
    assert actions()[1:] == ["double"]
    assert child.wait() == 130
