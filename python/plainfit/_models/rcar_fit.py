"""What an RCAR fit holds, and how its penalty is chosen."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import _core
from .._rules.rules import Rules
from .._table.columns import Array
from .._table.training import Schema
from .lasso import Path, Problem, Validation, Votes, cross_validate, fit_path
from .mining import Miner

#: With automatic mining, a fold ends this many penalties after its held-out loss last fell.
PATIENCE = 6
#: The share of the held-out gain that is given up for a shorter model.
SLACK = 0.02


@dataclass(frozen=True, eq=False)
class RcarFit:
    mined: Rules
    path: Path
    #: The steps of the path that were asked for; the others only led the solver there.
    shown: Array
    penalty: float | None
    validation: Validation | None = None

    @property
    def schema(self) -> Schema:
        return self.mined.schema

    @cached_property
    def chosen(self) -> tuple[Rules, Votes]:
        if self.penalty is None:
            raise _NoPenaltyError(
                "this is a whole path with no chosen penalty: pass lambd= (see path_), or choose "
                "one with cv_rcar"
            )
        return self.path.at(self.penalty)


class _NoPenaltyError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "rules_")` works on a bare path."""


def fit_along(miner: Miner, mined: Rules, penalties: list[float] | None) -> RcarFit:
    path = fit_path(miner, mined, penalties)
    shown = (
        np.arange(len(path.penalties))
        if penalties is None
        else np.flatnonzero(np.isin(path.penalties, penalties))
    )
    return RcarFit(mined, path, shown, float(path.penalties[shown[0]]) if len(shown) == 1 else None)


def fit_validated(
    miner: Miner, mined: Rules, nfolds: int, random_state: object, select: str
) -> RcarFit:
    if miner.settings.support is None:
        grid = _core.default_penalties(
            miner.training.runtime, Problem.of(miner, mined), ratio=1e-3
        )[::2]
        validation = cross_validate(miner, grid, nfolds, random_state, PATIENCE)
        fit = fit_along(miner, mined, validation.penalties.tolist())
    else:
        fit = fit_along(miner, mined, None)
        validation = cross_validate(miner, fit.path.penalties.tolist(), nfolds, random_state, None)
    if not len(validation.sizes):
        return replace(fit, penalty=float(fit.path.penalties[0]))
    return replace(
        fit,
        penalty=float(validation.penalties[_best_step(validation, select)]),
        validation=validation,
    )


def _best_step(validation: Validation, select: str) -> int:
    if select == "errors":
        errors = validation.mean(validation.errors)
        return int(np.argmax(errors <= errors.min() + 1e-12))
    losses = validation.mean(validation.losses)
    return int(np.argmax(losses <= losses.min() + SLACK * (losses[0] - losses.min())))
