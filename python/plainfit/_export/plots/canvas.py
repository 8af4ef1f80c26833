"""Axes, colours and labels that stay readable with long names and many classes."""

import textwrap
from collections.abc import Sequence

from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

#: Classes past this many, by size, share one grey.
MAX_COLOURS = 18
GREY = "0.75"


def axes_or_new(ax: Axes | None, width: float = 7, height: float = 4.2) -> Axes:
    ax = ax or pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(text: object, width: int = 40, lines: int = 1) -> str:
    """Wrapped, shortened in the middle if it must be, and never read as mathematics."""
    text = " ".join(str(text).split())
    room = width * lines - 4 * (lines - 1)
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    return textwrap.fill(text, width, break_on_hyphens=False).replace("$", r"\$")


def class_colours(sizes: Sequence[float]) -> list[ColorType]:
    pairs = [colormaps["tab20"](place) for place in range(20) if place not in (14, 15)]
    largest = sorted(sorted(range(len(sizes)), key=lambda code: -sizes[code])[:MAX_COLOURS])
    colours = dict(zip(largest, pairs[::2] + pairs[1::2]))
    return [colours.get(code, GREY) for code in range(len(sizes))]


def class_legend(
    ax: Axes, title: object, classes: Sequence[object], colours: Sequence[ColorType]
) -> None:
    entries = [
        (label(name, 24), colour) for name, colour in zip(classes, colours) if colour != GREY
    ]
    entries += [("other", GREY)] * (GREY in colours)
    handles = [Patch(color=colour) for _, colour in entries]
    ax.legend(
        handles,
        [name for name, _ in entries],
        title=label(title, 24),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize="small",
        labelspacing=0.25,
    )
