"""Progress bars, on standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from tqdm import tqdm


@contextlib.contextmanager
def progress_bar(label: str, done: float = 0.0) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(fraction done, detail)`. Quick work shows no bar; a log file gets few lines."""
    on_screen = sys.stderr.isatty()
    with tqdm(
        total=1.0,
        initial=done,
        desc=label,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
        delay=0.5 if on_screen else 5,
        mininterval=0.2 if on_screen else 10,
        miniters=0,
        leave=False,
    ) as bar:

        def show(fraction: float, detail: str = "") -> None:
            bar.set_postfix_str(detail, refresh=False)
            bar.update(min(fraction, 1.0) - bar.n)

        yield show
