"""The ways in which the R-named functions are told which column is the target."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

from ._checks import find_column, whole
from ._table.dataset import Dataset
from ._table.sources import as_source

_TERM = re.compile(r"\s*([+-]?)\s*(?:`([^`]+)`|([^`+\-~]*[^`+\-~\s]))\s*")


def _terms(side: str, formula: str) -> list[tuple[str, str, bool]]:
    """Each term's sign and name, and whether it was quoted."""
    terms: list[tuple[str, str, bool]] = []
    place = 0
    while place < len(side) or not terms:
        match = _TERM.match(side, place)
        if match is None or (terms and not match[1]):
            raise ValueError(
                f"cannot read the formula {formula!r}; "
                "write it like 'y ~ a + `b c`' or 'y ~ . - id'"
            )
        terms.append((match[1], match[2] or match[3], bool(match[2])))
        place = match.end()
    return terms


def parse_formula(formula: str, names: Sequence[Hashable]) -> tuple[int, list[int]]:
    """The positions of the target and of the features."""
    sides = re.fullmatch(r"((?:`[^`]*`|[^`~])*)~(.*)", formula, re.DOTALL)
    left = _terms(sides[1] if sides else "", formula)
    if sides is None or len(left) > 1:
        raise ValueError(f"the formula {formula!r} must have one target before its '~'")
    spelled = [str(name) for name in names]
    target = find_column(left[0][1], spelled)
    features = dict[int, None]()
    for sign, name, is_quoted in _terms(sides[2], formula):
        named = range(len(names)) if name == "." and not is_quoted else [find_column(name, spelled)]
        features = (
            {at: None for at in features if at not in named}
            if sign == "-"
            else features | dict.fromkeys(named)
        )
    return target, [position for position in features if position != target]


def split_table(
    x: Any,
    data: Any = None,
    target: Hashable = None,
    *,
    y_rank: Any = None,
    drops_incomplete: bool = False,
) -> Dataset:
    """`x` is a table, or a formula over `data`. The target is `target`, else column number
    `y_rank` counted from 1, else the last."""
    if data is not None and not isinstance(x, str):
        raise TypeError("x must be a formula, such as 'y ~ .', when data is given")
    if data is None and isinstance(x, str) and re.search(r"\s~|~\s|~\.$", x):
        raise ValueError(f"the formula {x!r} needs a table: pass it as data")
    source = as_source(x if data is None else data)
    names = source.names
    if not names:
        raise ValueError("the table is empty: it has no columns")
    if data is not None:
        position, features = parse_formula(x, names)
        if target is not None and target != names[position]:
            raise ValueError(f"target={target!r} disagrees with the formula {x!r}")
    else:
        rank = len(names) if y_rank is None else whole("y_rank", y_rank, 1, len(names))
        position = rank - 1 if target is None else find_column(target, names)
        features = [other for other in range(len(names)) if other != position]
    return Dataset(
        source,
        features,
        names[position],
        position,
        follows_r=True,
        drops_incomplete=drops_incomplete,
    )
