"""Names for the types that every layer uses."""

from collections.abc import Hashable
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A column's name, a level or a class: text, a number, a flag, a date or the like.
Label: TypeAlias = Hashable
#: A table, column or path from the caller, or a result of the caller's kind.
Table: TypeAlias = Any
#: An object of a library that has no type hints, such as pyarrow or Dask.
Foreign: TypeAlias = Any
#: An argument whose type is checked when it is used.
Unchecked: TypeAlias = Any
MaxSize: TypeAlias = int | Literal["auto"] | None
