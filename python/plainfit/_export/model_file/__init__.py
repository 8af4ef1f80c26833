"""Model files: versioned JSON, written atomically. Loading runs no code from the file.

`schema.json` is the public description of format 2. `writing` and `reading` spell out each of its
fields, so that the classes behind them are free to change.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ... import _core
from ..._atomic import replacing
from .codec import Json, decode, encode
from .format_1 import migrate
from .reading import read_fit
from .writing import Fit, write_fit

FORMAT = "plainfit"
VERSION = 2
_HEADER = ("format", "format_version", "written_by", "sha256")
LINE_WIDTH = 160


class Saved(NamedTuple):
    estimator: str
    parameters: Mapping[str, object]
    fit: Fit


def _checksum(content: Json) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _laid_out(value: Json, depth: int = 0) -> str:
    """A line for each field of the outer objects, and for each rule, feature or node."""
    indent = "\n" + " " * (depth + 1)
    if isinstance(value, dict) and depth < 2 and (not depth or len(json.dumps(value)) > LINE_WIDTH):
        fields = (f"{json.dumps(name)}: {_laid_out(own, depth + 1)}" for name, own in value.items())
        return "{" + indent + f",{indent}".join(fields) + "}"
    if isinstance(value, list) and value and isinstance(value[0], dict) and "$" not in value[0]:
        return (
            "["
            + indent
            + f",{indent}".join(json.dumps(own, allow_nan=False) for own in value)
            + "]"
        )
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def save(saved: Saved, path: str | os.PathLike[str], *, full: bool) -> None:
    parameters = {name: encode(value) for name, value in saved.parameters.items()}
    content = {"estimator": saved.estimator, "parameters": parameters} | write_fit(
        saved.fit, full=full
    )
    header = dict(zip(_HEADER, (FORMAT, VERSION, _core.__version__, _checksum(content))))
    with replacing(path) as file:
        file.write(_laid_out(header | content).encode() + b"\n")


def load(path: str | os.PathLike[str]) -> Saved:
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not a whole plainfit model file: it is truncated, or not JSON ({error})"
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a plainfit model file")
    version = document.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than this plainfit reads "
            f"({VERSION}); upgrade plainfit"
        )
    try:
        content = {name: value for name, value in document.items() if name not in _HEADER}
        if version not in (1, VERSION) or document["sha256"] != _checksum(content):
            raise ValueError("its content does not match its version and checksum")
        content = decode(content)
        if version == 1:
            return Saved(
                content["model"],
                content["parameters"],
                migrate(content["state"], content["parameters"], content["model"]),
            )
        return Saved(content["estimator"], content["parameters"], read_fit(content))
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        RecursionError,
        AttributeError,
    ) as error:
        raise ValueError(f"{path} is damaged: {type(error).__name__}: {error}") from error
