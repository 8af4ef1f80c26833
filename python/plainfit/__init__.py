"""Classifiers small enough to read: OneR, PRISM, RCAR and kNN with variable selection."""

from . import datasets
from ._binning import bin, maxlevels, optbin
from ._compare import Comparison, compare
from ._core import __version__, vector_level
from ._evaluation import Evaluation, eval_model
from ._functions import OneR, cv_rcar, knn_var, mine_cars, prism, rcar, rules_from_tree
from ._models.binner import Binner
from ._models.knn import KnnVarClassifier
from ._models.knn_tree import KnnTreeClassifier
from ._models.oner import OneRClassifier
from ._models.prism import PrismClassifier
from ._models.rcar import RcarClassifier
from ._models.trees import OneRTreeClassifier, TreeRulesClassifier
from ._rules.rules import Rules
from ._storage import load
from ._table.files import Files

__all__ = [
    "Binner",
    "Comparison",
    "Evaluation",
    "Files",
    "KnnTreeClassifier",
    "KnnVarClassifier",
    "OneR",
    "OneRClassifier",
    "OneRTreeClassifier",
    "PrismClassifier",
    "RcarClassifier",
    "Rules",
    "TreeRulesClassifier",
    "__version__",
    "bin",
    "compare",
    "cv_rcar",
    "datasets",
    "eval_model",
    "knn_var",
    "load",
    "maxlevels",
    "mine_cars",
    "optbin",
    "prism",
    "rcar",
    "rules_from_tree",
    "vector_level",
]
