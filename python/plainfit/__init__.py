"""Classifiers small enough to read: OneR, PRISM, RCAR and kNN with variable selection."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import datasets as datasets
    from ._core import LimitError as LimitError
    from ._core import __version__ as __version__
    from ._data.files import Files as Files
    from ._estimators.binner import Binner as Binner
    from ._estimators.compare import Comparison as Comparison
    from ._estimators.compare import compare as compare
    from ._estimators.knn import KnnVarClassifier as KnnVarClassifier
    from ._estimators.knn_tree import KnnTreeClassifier as KnnTreeClassifier
    from ._estimators.loading import load as load
    from ._estimators.oner import OneRClassifier as OneRClassifier
    from ._estimators.prism import PrismClassifier as PrismClassifier
    from ._estimators.rcar import RcarClassifier as RcarClassifier
    from ._estimators.stability import Stability as Stability
    from ._estimators.stability import stability as stability
    from ._estimators.trees import OneRTreeClassifier as OneRTreeClassifier
    from ._estimators.trees import TreeRulesClassifier as TreeRulesClassifier
    from ._r_api.evaluation import Evaluation as Evaluation
    from ._r_api.evaluation import eval_model as eval_model
    from ._r_api.knn import knn_var as knn_var
    from ._r_api.models import OneR as OneR
    from ._r_api.models import cv_rcar as cv_rcar
    from ._r_api.models import is_OneR as is_OneR
    from ._r_api.models import mine_cars as mine_cars
    from ._r_api.models import prism as prism
    from ._r_api.models import rcar as rcar
    from ._r_api.models import rules_from_tree as rules_from_tree
    from ._r_api.tables import bin as bin
    from ._r_api.tables import maxlevels as maxlevels
    from ._r_api.tables import optbin as optbin
    from ._rules.rules import Rules as Rules
    from ._runtime import vector_level as vector_level

# A module is imported when one of its names is first used, since scikit-learn and pandas take a
# second to load.
_NAMES = {
    "_core": ["LimitError", "__version__"],
    "_data.files": ["Files"],
    "_estimators.binner": ["Binner"],
    "_estimators.compare": ["Comparison", "compare"],
    "_estimators.knn": ["KnnVarClassifier"],
    "_estimators.knn_tree": ["KnnTreeClassifier"],
    "_estimators.loading": ["load"],
    "_estimators.oner": ["OneRClassifier"],
    "_estimators.prism": ["PrismClassifier"],
    "_estimators.rcar": ["RcarClassifier"],
    "_estimators.stability": ["Stability", "stability"],
    "_estimators.trees": ["OneRTreeClassifier", "TreeRulesClassifier"],
    "_r_api.evaluation": ["Evaluation", "eval_model"],
    "_r_api.knn": ["knn_var"],
    "_r_api.models": [
        "OneR",
        "cv_rcar",
        "is_OneR",
        "mine_cars",
        "prism",
        "rcar",
        "rules_from_tree",
    ],
    "_r_api.tables": ["bin", "maxlevels", "optbin"],
    "_rules.rules": ["Rules"],
    "_runtime": ["vector_level"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted([*_HOMES, "datasets"])

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "datasets":
            return import_module(".datasets", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(
            name, getattr(import_module(f".{_HOMES[name]}", __name__), name)
        )

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
