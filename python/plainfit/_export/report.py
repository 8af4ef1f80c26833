"""Plain-text reports."""

import html
from collections.abc import Sequence

from .._types import Array


class Report(str):
    """Text that shows itself unquoted at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def percent(share: float) -> str:
    return f"{100 * share:.2f}".rstrip("0").rstrip(".") + "%"


def accuracy_line(correct: int, total: int) -> str:
    return f"{correct} of {total} instances classified correctly ({percent(correct / total)})"


def p_value_text(p_value: float) -> str:
    return "p-value < 2.2e-16" if p_value < 2.2e-16 else f"p-value = {p_value:.4g}"


def aligned(rows: Sequence[Sequence[object]], left: int = 1) -> str:
    """Columns padded to one width; the first `left` are set to the left."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = (
        "  ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths))
        )
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)


def with_margins(
    corner: str,
    rows: Sequence[object],
    columns: Sequence[object],
    table: Array,
    cell: str = "{}",
    *,
    stars: bool = False,
    zero: str | None = None,
) -> str:
    """A table with its sums. `stars` marks the largest value in each column, and `zero` stands
    for each cell of that value."""
    largest = table.argmax(axis=0)
    lines = [[corner, *columns, "Sum"]]
    for place, (label, values) in enumerate(zip(rows, table)):
        marks = ["* " if stars and best == place else "" for best in largest]
        lines.append(
            [
                label,
                *(
                    mark + (cell.format(value) if value or zero is None else zero)
                    for mark, value in zip(marks, values)
                ),
                cell.format(values.sum()),
            ]
        )
    lines.append(["Sum", *map(cell.format, table.sum(axis=0)), cell.format(table.sum())])
    return aligned(lines)
