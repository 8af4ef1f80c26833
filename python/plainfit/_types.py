"""Names for the types that every layer uses."""

from collections.abc import Hashable
from typing import Any, Literal

from numpy.typing import NDArray

type Array = NDArray[Any]
#: A column's name, a level or a class: text, a number, a flag, a date or the like.
type Label = Hashable
#: A table, column or path from the caller, or a result of the caller's kind.
type Table = Any
#: An object of a library that has no type hints, such as pyarrow or Dask.
type Foreign = Any
#: An argument whose type is checked when it is used.
type Unchecked = Any
type MaxSize = int | Literal["auto"] | None
