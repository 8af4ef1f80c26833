"""The work behind `fit` and `predict`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from .._checks import find_column, listed, option, whole
from .._data.blocks import Block
from .._data.dataset import Dataset
from .._data.files import FileSource
from .._data.labels import by_class, class_code, plain_labels
from .._data.sources import LocalSource
from .._estimators.base import Classifier, on_new_rows
from .._estimators.catalogue import MODELS, estimator_class
from .._rules.decision import Decision
from .._runtime import Runtime, running
from .._types import Array, Foreign, Label, Table
from .output import check_output, check_suffix, write_tables


def find_class(text: str | None, classes: Array) -> Label:
    """The class that some text spells; the text itself if there is none."""
    labels = plain_labels(classes)
    spelt: dict[str, Label] = {
        str(label).lower(): label for label in labels if isinstance(label, bool)
    }
    spelt |= {str(label).removesuffix(".0"): label for label in labels} | {
        str(label): label for label in labels
    }
    return None if text is None else spelt.get(text, text)


def fit(
    file: Table,
    target: str,
    model: str,
    parameters: Mapping[str, object],
    *,
    weight: str | None,
    costs: Mapping[str, object],
    threshold: float | None,
    save: Path | None,
) -> None:
    estimator = estimator_class(option("--model", model, list(MODELS)))()
    if unknown := [name for name in parameters if name not in estimator.get_params()]:
        raise ValueError(
            f"--set: {model} has no parameter {listed(unknown)}; it has "
            f"{listed(estimator.get_params(), 20)}"
        )
    if weight is not None and not hasattr(estimator, "weights_are"):
        raise ValueError(f"--weight: {model} takes no row weights")
    if costs and threshold is not None:
        raise ValueError("--cost and --threshold each set the cut-off; give one of them")
    check_output(save, file)
    estimator.set_params(**parameters).fit(
        Dataset.split(file, target), None, **({"sample_weight": weight} if weight else {})
    )
    if costs:
        # The classes' own types are known only now.
        estimator.costs = {
            find_class(name, estimator.classes_): cost for name, cost in costs.items()
        }
        decision = Decision(by_class("--cost", estimator.costs, plain_labels(estimator.classes_)))
        estimator = estimator._with(replace(estimator._fit, decision=decision))
    estimator = estimator if threshold is None else estimator.with_threshold(threshold)
    if save is not None:
        estimator.save(save)
    print(estimator)


def load_classifier(path: Path) -> Foreign:
    from .._estimators.loading import load

    model = load(path)
    if not isinstance(model, Classifier):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not predict")
    return model


def _kept(source: LocalSource, names: list[str]) -> Iterator[Foreign]:
    """Batches of the columns as they were written."""
    if isinstance(source, FileSource):
        yield from source.as_written(names)
    else:
        positions = {key: find_column(name, source.names) for key, name in enumerate(names)}
        held, places = source.collect(positions, Runtime())
        yield from (
            pa.table(held.frame.rebuild(list(places.values()), {}, None)).select(names).to_batches()
        )


def predict(
    path: Path,
    file: Table,
    out: Path | None,
    *,
    keep: list[str],
    proba: bool,
    reasons: tuple[str | None, int | None] | None,
    n_jobs: int | None,
) -> None:
    model = load_classifier(path)
    check_suffix(out)
    check_output(out, file, path)
    (source, columns), fit, labels = model._open(file), model._fit, plain_labels(model.classes_)
    explain = None
    if reasons is not None:
        of, top = reasons
        code = (
            None
            if of is None
            else class_code("--of", find_class(of, model.classes_), model.classes_)
        )
        explain = model._explainer(code, None if top is None else whole("--top", top, 1))
    label_type = pa.array(labels).type

    def tabulate(block: Block) -> Foreign:
        predicted = pd.Series(fit.predict(block))
        results = {"prediction": pa.array(predicted, label_type, from_pandas=True)}
        results |= {
            f"p_{label}": pa.array(own)
            for label, own in zip(labels, fit.predict_proba(block).T if proba else ())
        }
        if explain is not None:
            found = explain(block)
            results |= {
                "probability": pa.array(found["probability"], pa.float64()),
                "explanation": pa.array(found["explanation"], pa.string()),
            }
        return pa.table(results)

    with running(n_jobs, "predict") as runtime:
        tables = map(on_new_rows(tabulate), source.blocks(columns, runtime))
        write_tables(_side_by_side(_kept(source, keep), tables) if keep else tables, out, len(keep))


def _side_by_side(kept: Iterator[Foreign], results: Iterator[Foreign]) -> Iterator[Foreign]:
    """Pairs rows by position, though the two come in batches of different lengths."""
    held = pa.table(next(kept))
    for table in results:
        while held.num_rows < table.num_rows:
            held = pa.concat_tables([held, pa.table(next(kept))])
        if clash := set(held.column_names) & set(table.column_names):
            raise ValueError(f"--keep {listed(clash)}: the output has a column of that name")
        yield pa.table(
            [*held[: table.num_rows].columns, *table.columns],
            names=[*held.column_names, *table.column_names],
        )
        held = held[table.num_rows :]
