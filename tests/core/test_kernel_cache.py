import os
import subprocess
import sys

import pytest

from tdplay.core.jit import kernel_cache
from tdplay.core.jit.source_digests import imported_names

# A fresh process prints what its kernel gives, and whether it had to compile it.
SCRIPT = """
from typing import NamedTuple, Protocol
from tdplay.core.jit.compiler import kernel, operations
{preamble}

@operations
class Rules(Protocol):
    def number(self): ...

class Game(NamedTuple):
    def number(self):
        return {expression}

@kernel
def ask(game):
    return game.number()

print(ask(Game()), len(ask.stats.cache_misses))
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TDPLAY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "kernels"


@pytest.fixture
def run(tmp_path, cache):
    def run(preamble, expression):
        (tmp_path / "script.py").write_text(SCRIPT.format(preamble=preamble, expression=expression))
        printed = subprocess.check_output([sys.executable, "-B", "script.py"], cwd=tmp_path)
        return tuple(map(int, printed.split()))

    return run


def test_imports_are_found_wherever_they_stand():
    source = b"""
import a.b as c, d; import e
try:
    from . import f
except ImportError:
    from ..g import (h,  # a comment)
        i)
if TYPE_CHECKING:
    import j
def late():
    import k
text = '''
import nothing
'''
"""
    at_once = {"a.b", "d", "e", "p.q", "p.q.f", "p.g", "p.g.h", "p.g.i"}
    assert set(imported_names(source, "p.q", deferred=False)) == at_once
    assert set(imported_names(source, "p.q")) == at_once | {"j", "k"}


def test_our_own_imports_all_stand_before_the_first_definition(repository):
    for file in (repository / "tdplay").rglob("*.py"):
        whole = file.read_bytes()
        head = whole.partition(b"\n\n\n")[0]
        assert set(imported_names(head, "", False)) == set(imported_names(whole, "", False)), file


def test_a_scripts_kernel_is_loaded_once_however_often_it_is_called(tmp_path, cache):
    script = SCRIPT.format(preamble="", expression=1)
    (tmp_path / "script.py").write_text(f"{script}print(ask(Game()), ask.stats.cache_hits.total())")
    for loads in (b"0", b"1"):
        printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path)
        assert printed.split()[-1] == loads


def test_an_edit_behind_an_indented_import_is_compiled(run, tmp_path):
    for number in (1, 2):
        helper = f"from tdplay import inline\n@inline\ndef number(): return {number}"
        (tmp_path / "helper.py").write_text(helper)
        assert run("if True:\n    import helper", "helper.number()") == (number, 1)
    assert run("if True:\n    import helper", "helper.number()") == (2, 0)


def test_a_constant_from_a_data_file_is_never_stale(run, tmp_path):
    preamble = "import numpy, time\nTABLE, UNUSED = numpy.loadtxt('table.txt', int), time.time()"
    for number, compiled in [(1, 1), (2, 1), (1, 0)]:
        (tmp_path / "table.txt").write_text(f"0 {number}")
        assert run(preamble, "TABLE[1]") == (number, compiled)


def test_damaged_machine_code_is_compiled_again_and_mended(run, cache):
    assert run("", 7) == (7, 1)
    [entry] = cache.iterdir()
    stored = bytearray(entry.read_bytes())
    stored[len(stored) // 8] ^= 0xFF
    entry.write_bytes(stored)
    assert [run("", 7), run("", 7)] == [(7, 1), (7, 0)]


def test_the_entries_used_longest_ago_make_room(cache, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_BYTES", 3500)
    entries = [kernel_cache.entry_for("test", number) for number in range(4)]
    for age, entry in enumerate(entries[:3], 1):
        kernel_cache.write_entry(entry, bytes(1000))
        os.utime(entry, (age, age))
    (cache / "notes.txt").write_bytes(bytes(9000))
    (cache / "old.1.nbc").write_bytes(bytes(1000))
    os.utime(cache / "old.1.nbc", (0, 0))
    assert kernel_cache.read_entry(entries[0]) == bytes(1000)
    kernel_cache.write_entry(entries[3], bytes(1000))
    assert set(cache.iterdir()) == {entries[0], *entries[2:], cache / "notes.txt"}
