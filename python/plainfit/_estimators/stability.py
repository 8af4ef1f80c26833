"""How much of a model comes back when it is fitted on other rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_random_state

from .. import _core
from .._checks import number, whole
from .._data.blocks import Block
from .._data.frames import as_frame
from .._data.sources import MemorySource
from .._export.report import Report
from .._rules.rules import Rules
from .._runtime import Runtime, running
from .._types import Array, Foreign, Table, Unchecked
from .base import Classifier
from .resampling import Part, Resident, quietly

#: Rules on the same columns are one if the rows that both cover are this share of those that
#: either does.
OVERLAP = 0.7
#: That is measured on at most this many rows.
COMPARED_ROWS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """The shares of the refits in which each column and rule came back. It prints as a report.

    Attributes:
        columns: A frame by column, of `frequency` and whether the model on all rows `uses` it.
        rules: A frame of that model's rules, with `rule`, `prediction` and `frequency`.
        resamples: The number of refits.
    """

    columns: pd.DataFrame
    rules: pd.DataFrame
    resamples: int

    def summary(self) -> Report:
        used = self.columns[self.columns["uses"] | (self.columns["frequency"] > 0)]
        lines = [f"Of {self.resamples} refits, the share that use each column:"]
        lines += [f"{share:5.0%}  {name}" for name, share in used["frequency"].items()]
        lines += ["", "and the share that have each rule, up to nearby thresholds:"] * bool(
            len(self.rules)
        )
        lines += [
            f"{share:5.0%}  {number}. {rule}"
            for number, rule, share in self.rules[["rule", "frequency"]].itertuples()
        ]
        return Report("\n".join(lines))

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def stability(
    model: Foreign,
    X: Table,
    y: Table,
    *,
    sample_weight: Table = None,
    resamples: int = 20,
    share: float = 0.632,
    random_state: Unchecked = 0,
) -> Stability:
    """Refit a model on random parts of a table, and count how often its columns and rules return.

    Parts are drawn without replacement, since a copy of a row would pass for more evidence.

    Args:
        model: One of plainfit's classifiers. If it is not fitted, a copy is fitted on all the rows.
        X: A table. Of a large file or Dask frame a sample is used.
        y: The labels, or the name of their column.
        sample_weight: The rows' weights, or the name of their column.
        resamples: The number of refits.
        share: The share of each class's rows in a part; by default as many as a bootstrap has.
        random_state: Seeds the parts.

    Examples:
        >>> import plainfit as pf
        >>> pf.stability(pf.OneRClassifier(), pf.datasets.vote(), "party").columns.index[0]
        'physician_fee_freeze'
    """
    if not isinstance(model, Classifier):
        raise TypeError(f"model must be one of plainfit's classifiers, got {type(model).__name__}")
    resamples, share = whole("resamples", resamples, 1), number("share", share, 0, 1, above=True)
    data = model._labelled(X, y).with_weights(
        sample_weight, getattr(model, "weights_are", "relative")
    )
    random = check_random_state(random_state)
    with running(model.n_jobs, "stability") as runtime:
        quiet = runtime._replace(progress=None)
        table = Resident.of(data, quiet)
        compared = table.rows[:: len(table.rows) // COMPARED_ROWS + 1]
        sample = MemorySource(as_frame(table.X(compared, is_whole=data.source.is_named)))
        whole_model = (
            model if model.__sklearn_is_fitted__() else _refit(model, table, table.part(table.rows))
        )
        own, names = _Covers(whole_model, sample, quiet), table.training.schema.names
        uses, returns = np.zeros(len(names)), np.zeros(len(own.rows))
        for done in range(resamples):
            refit = _refit(model, table, _random_part(table, share, random))
            uses[
                [table.training.features[own.position].position for own in refit._used_features()]
            ] += 1
            returns += own.found_in(_Covers(refit, sample, quiet))
            assert runtime.progress is not None
            runtime.progress(done + 1, resamples)
    used = {feature.name for feature in whole_model._used_features()}
    columns = pd.DataFrame(
        {"frequency": uses / resamples, "uses": [name in used for name in names]},
        pd.Index(names, name="column", tupleize_cols=False),
    )
    rules = (
        pd.DataFrame(columns=["rule", "prediction"])
        if own.rules is None
        else own.rules.to_frame()[["rule", "prediction"]]
    )
    return Stability(
        columns.sort_values("frequency", ascending=False, kind="stable"),
        rules.assign(frequency=returns / resamples),
        resamples,
    )


def _random_part(table: Resident, share: float, random: np.random.RandomState) -> Part:
    if table.is_aggregated:
        return table.observed(random.binomial(table.observations, share))
    shuffled = random.permutation(table.rows)
    by_class = shuffled[np.argsort(table.codes[shuffled], kind="stable")]
    taken = np.diff(np.floor(random.random() + share * np.arange(len(by_class) + 1))) > 0
    return table.part(np.sort(by_class[taken]))


def _refit(model: Foreign, table: Resident, part: Part) -> Foreign:
    with quietly():
        return clone(model).fit(table.X(part.rows), table.y(part.rows), **part.fit_arguments())


class _Covers:
    """The rows of a sample that each of a model's rules covers."""

    def __init__(self, model: Foreign, sample: MemorySource, runtime: Runtime) -> None:
        self.rules: Rules | None = getattr(model, "rules_", None)
        self.rows: list[Array] = []
        self.keys: list[tuple[object, ...]] = []
        if self.rules is None:
            return
        block: Block = sample.only_block(model._open(sample)[1], runtime)
        words = _core.pack_conditions(self.rules.bind(block)).reshape(
            len(self.rules.tests), -(-block.rows // 64)
        )
        passing = np.unpackbits(
            words.view(np.uint8), axis=1, count=block.rows, bitorder="little"
        ).view(bool)
        is_summed = self.rules.weight is not None and len(self.rules.schema.classes) > 2
        for items, label in zip(
            np.split(self.rules.items, self.rules.starts[1:-1]), self.rules.prediction
        ):
            self.rows.append(passing[items].all(axis=0))
            names = frozenset(
                self.rules.features[self.rules.tests[item].feature].name for item in items
            )
            self.keys.append((names, label if is_summed else None))

    def found_in(self, other: _Covers) -> list[bool]:
        """A lone condition and its opposite make the same split, and so are one rule."""

        def is_alike(first: Array, second: Array) -> bool:
            return bool(
                np.count_nonzero(first & second) >= OVERLAP * np.count_nonzero(first | second) > 0
            )

        def is_found(rows: Array, key: tuple[object, ...], is_lone: bool) -> bool:
            rivals = [own for own, its_key in zip(other.rows, other.keys) if its_key == key]
            return any(is_alike(rows, own) or (is_lone and is_alike(rows, ~own)) for own in rivals)

        return (
            []
            if self.rules is None
            else list(map(is_found, self.rows, self.keys, self.rules.conditions == 1))
        )
