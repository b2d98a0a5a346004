"""The console for whatever is drawn in colour."""

import os

from rich.console import Console


def make_console() -> Console:
    """Strings are printed as they are, never as markup. NO_COLOR turns off every style."""
    return Console(
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
        color_system=None if os.environ.get("NO_COLOR") else "auto",
    )
