"""The Python examples in the README and the manual run, each page in an empty folder."""

import importlib.util
import re
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    # In a file, as a reader would have them, so that the kernels that they make are cached.
    script = tmp_path / f"examples_of_{page.stem}.py"
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    spec = importlib.util.spec_from_file_location(script.stem, script)
    monkeypatch.setitem(sys.modules, script.stem, module := importlib.util.module_from_spec(spec))
    try:
        spec.loader.exec_module(module)
    except ValueError as error:
        if "this needs the" in str(error):
            pytest.skip(str(error))
        raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
