"""An estimator from a model file."""

import os

from .._export import model_file
from .._types import Foreign
from .catalogue import estimator_class


def load(path: str | os.PathLike[str]) -> Foreign:
    """Read a model that `save` wrote, in this release or an earlier one.

    Raises:
        ValueError: If the file is damaged, is not a model, or comes from a newer format.
    """
    name, parameters, fit = model_file.load(path)
    try:
        model = estimator_class(name)(**parameters)
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or from a newer plainfit: {error}") from error
    model._fitted = fit
    return model
