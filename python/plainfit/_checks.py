"""Checks of arguments, and the wording of errors and warnings."""

import difflib
import importlib
import os
import warnings
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral, Real
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._types import Unchecked

UNLIMITED = 2**31 - 1
_PACKAGE = os.path.dirname(__file__) + os.sep


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that led here."""
    warnings.warn(message, category, stacklevel=2, skip_file_prefixes=(_PACKAGE,))


def listed(names: Iterable[object], limit: int = 8) -> str:
    shown = [repr(name) for name in names]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def option[Option: str | None](name: str, value: object, options: Sequence[Option]) -> Option:
    if not (value is None or isinstance(value, str)) or value not in options:
        raise ValueError(f"{name} must be one of {listed(options, 12)}, got {value!r}")
    return next(known for known in options if known == value)


def abbreviated[Option: str | None](name: str, value: object, options: Sequence[Option]) -> Option:
    """The one option that starts with `value`, as R allows."""
    if isinstance(value, str) and value and value not in options:
        matches = [known for known in options if str(known or "").startswith(value)]
        value = matches[0] if len(matches) == 1 else value
    return option(name, value, options)


def whole(name: str, value: "Unchecked", least: int, most: int = UNLIMITED) -> int:
    is_whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not is_whole or isinstance(value, bool) or not least <= value <= most:
        bounds = f"of at least {least}" if most == UNLIMITED else f"from {least} to {most}"
        raise ValueError(f"{name} must be a whole number {bounds}, got {value!r}")
    return int(value)


def limit(name: str, value: "Unchecked", least: int = 1) -> int:
    """A whole number, or None for no limit."""
    return UNLIMITED if value is None else whole(name, value, least)


def number(name: str, value: "Unchecked", low: float, high: float, *, above: bool = False) -> float:
    """A number from `low` to `high`; with `above`, not `low` itself."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not low <= value <= high or (above and value == low):
        bounds = f"{'(' if above else '['}{low:g}, {high:g}]"
        raise ValueError(f"{name} must be a number in the range {bounds}, got {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    is_numpy_flag = getattr(value, "shape", None) == ()
    if not (isinstance(value, Integral) or is_numpy_flag) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def find_column(name: Hashable, names: Sequence[Hashable]) -> int:
    """The position of a column. A wrong name gets the nearest one suggested."""
    if name in names:
        return names.index(name)
    spelled = {str(known).casefold(): known for known in names}
    near = difflib.get_close_matches(str(name).casefold(), spelled, n=1)
    hint = f"did you mean {spelled[near[0]]!r}?" if near else f"the columns are {listed(names)}"
    raise ValueError(f"there is no column {name!r}; {hint}")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise ImportError(f"this needs {module}: run `{command}` in plainfit's folder") from error
