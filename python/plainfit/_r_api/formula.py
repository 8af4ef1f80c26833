"""The ways in which the R-named functions are told which column is the target."""

import re
from collections.abc import Sequence
from dataclasses import replace

from .._checks import find_column, whole
from .._data.dataset import Dataset, as_source
from .._types import Label, Table, Unchecked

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


def parse_formula(formula: str, names: Sequence[Label]) -> tuple[int, list[int]]:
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


def _is_formula(x: object) -> bool:
    return isinstance(x, str) and re.search(r"\s~|~\s|~\.$", x) is not None


def by_position(
    x: Table, formula: str | None, data: Unchecked, *options: tuple[Unchecked, object]
) -> tuple[Unchecked, ...]:
    """`x`, `data` and the options, each of which comes with its default.

    R picks a method by the first argument, and that for a table has no `data`. The options that
    were passed by position then stand one place too early here.
    """
    values = [value for value, _ in options]
    if formula is not None:
        if x is not None and data is not None:
            raise TypeError("pass the formula once, either first or as formula=")
        return formula, data if x is None else x, *values
    if x is None and data is None:
        raise TypeError("x must be a table, or a formula over data")
    if x is None:
        return data, None, *values
    if isinstance(data, str) and not (isinstance(x, str) and "~" in x.lstrip("~")):
        passed = [data, *values]
        is_shifted = True
        for place, (value, default) in enumerate(options):
            values[place] = passed[place] if is_shifted else value
            is_shifted = is_shifted and value != default
        return x, None, *values
    return x, data, *values


def split_table(
    x: Table,
    data: Table = None,
    target: Label = None,
    *,
    y_rank: object = None,
    drops_incomplete: bool = False,
) -> Dataset:
    """`x` is a table, or a formula over `data`. The target is `target`, else column number
    `y_rank` counted from 1, else the last."""
    if data is not None and not isinstance(x, str):
        raise TypeError("x must be a formula, such as 'y ~ .', when data is given")
    if data is None and _is_formula(x):
        raise ValueError(f"the formula {x!r} needs a table: pass it as data")
    source = as_source(x if data is None else data)
    names, features = source.names, None
    if data is not None:
        position, features = parse_formula(x, names)
        if target is not None and target != names[position]:
            raise ValueError(f"target={target!r} disagrees with the formula {x!r}")
        target = names[position]
    elif target is None and y_rank is not None and names:
        target = names[whole("y_rank", y_rank, 1, len(names)) - 1]
    split = Dataset.split(source, target)
    chosen = split.features if features is None else features
    return replace(split, features=chosen, follows_r=True, drops_incomplete=drops_incomplete)
