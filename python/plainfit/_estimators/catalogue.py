"""The estimators by name. Each is imported when it is asked for."""

from importlib import import_module

from .._types import Foreign

#: By the short names that `compare` and the command line use.
MODELS = {
    "oner": "OneRClassifier",
    "prism": "PrismClassifier",
    "tree": "OneRTreeClassifier",
    "rcar": "RcarClassifier",
    "knn": "KnnVarClassifier",
    "knn_tree": "KnnTreeClassifier",
}
_MODULES = {
    "Binner": "binner",
    "KnnTreeClassifier": "knn_tree",
    "KnnVarClassifier": "knn",
    "OneRClassifier": "oner",
    "OneRTreeClassifier": "trees",
    "PrismClassifier": "prism",
    "RcarClassifier": "rcar",
    "TreeRulesClassifier": "trees",
}


def estimator_class(name: str) -> Foreign:
    """By its own name or its short one."""
    name = MODELS.get(name, name)
    return getattr(import_module(f".{_MODULES[name]}", __package__), name)
