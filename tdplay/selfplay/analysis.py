"""The analysis of a file of games, of whichever kind."""

from pathlib import Path
from typing import TYPE_CHECKING

from tdplay.core.errors import InputError

if TYPE_CHECKING:
    from tdplay.selfplay.backgammon.findings import FileAnalysis
    from tdplay.selfplay.go.analysis import SgfAnalysis


def analyze(
    file: str | Path,
    player: str | Path | None = None,
    money: bool = False,
    threads: int | None = None,
) -> "FileAnalysis | SgfAnalysis":
    """Judge every decision and roll of a Jellyfish match file, or the Go games of an .sgf file.

    `player` is the judge. `money` overrides a match's header.
    """
    if Path(file).suffix.lower() == ".sgf":
        from tdplay.selfplay.go.analysis import analyze_sgf

        return analyze_sgf(file, player)
    from tdplay.selfplay.backgammon.analysis import analyze_files

    (analysis,) = analyze_files([Path(file)], player, money, threads)
    if analysis.error:
        raise InputError(analysis.error)
    return analysis
