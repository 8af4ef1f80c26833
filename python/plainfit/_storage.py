"""Model files: versioned JSON, written atomically. Loading runs no code from the file."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._atomic import replacing
from ._codec import Codec
from ._models import (
    binner,
    first_match,
    knn,
    knn_tree,
    lasso,
    neighbours,
    nodes,
    oner,
    prism,
    rcar,
    rcar_fit,
    trees,
)
from ._models.base import Estimator
from ._rules.conditions import Condition
from ._rules.rules import Rules
from ._table.bins import Bins
from ._table.features import Feature
from ._table.training import Schema

FORMAT = "plainfit"
VERSION = 1

# These names and the records' fields are the file format: a change needs a new version, and a
# migration from this one.
_MODELS: dict[str, tuple[type[Estimator[Any]], type]] = {
    "Binner": (binner.Binner, binner.BinnerFit),
    "KnnTreeClassifier": (knn_tree.KnnTreeClassifier, knn_tree.KnnTreeFit),
    "KnnVarClassifier": (knn.KnnVarClassifier, knn.KnnFit),
    "OneRClassifier": (oner.OneRClassifier, oner.OneRFit),
    "OneRTreeClassifier": (trees.OneRTreeClassifier, trees.TreeFit),
    "PrismClassifier": (prism.PrismClassifier, first_match.RuleList),
    "RcarClassifier": (rcar.RcarClassifier, rcar_fit.RcarFit),
    "TreeRulesClassifier": (trees.TreeRulesClassifier, first_match.RuleList),
}
_PARTS = [
    Schema,
    Feature,
    Bins,
    Condition,
    Rules,
    binner.BinnedColumn,
    oner.ChiSquared,
    nodes.Tree,
    nodes.Node,
    lasso.Path,
    lasso.Validation,
    neighbours.Axis,
    neighbours.Neighbours,
]
_CODEC = Codec(
    {record.__name__: record for record in [*_PARTS, *(state for _, state in _MODELS.values())]}
)


def _checksum(content: dict[str, Any]) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _saved_parameters(model: Estimator[Any], kind: type[Estimator[Any]]) -> dict[str, Any]:
    """Objects that only served the fit are left out: a source tree, a random generator."""
    parameters = {name: getattr(model, name) for name in kind._get_param_names()}
    return {
        name: None if name == "tree" or isinstance(value, np.random.RandomState) else value
        for name, value in parameters.items()
    }


def save(model: Estimator[Any], path: str | os.PathLike[str]) -> None:
    name, kind = next(
        (name, kind) for name, (kind, _) in _MODELS.items() if isinstance(model, kind)
    )
    parameters = {
        key: _CODEC.encode(value) for key, value in _saved_parameters(model, kind).items()
    }
    content = {"model": name, "parameters": parameters, "state": _CODEC.encode(model._state)}
    header = {
        "format": FORMAT,
        "format_version": VERSION,
        "written_by": _core.__version__,
        "sha256": _checksum(content),
    }
    with replacing(path) as file:
        file.write(
            json.dumps(header | content, separators=(",", ":"), allow_nan=False).encode() + b"\n"
        )


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote.

    Raises:
        ValueError: If the file is damaged, is not a model, or comes from a newer format.
    """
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
        return _restore(document)
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        RecursionError,
        AttributeError,
    ) as error:
        raise ValueError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def _restore(document: dict[str, Any]) -> Estimator[Any]:
    content = {key: document[key] for key in ("model", "parameters", "state")}
    if document["format_version"] != VERSION or document["sha256"] != _checksum(content):
        raise ValueError("its content does not match its version and checksum")
    kind, state = _MODELS[content["model"]]
    model = kind(**{name: _CODEC.decode(value) for name, value in content["parameters"].items()})
    model._fitted = _CODEC.decode(content["state"])
    if not isinstance(model._fitted, state):
        raise TypeError(f"it holds no fitted {content['model']}")
    return model
