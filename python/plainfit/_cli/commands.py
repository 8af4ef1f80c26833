"""The commands and their options."""

import ast
import inspect
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import datasets

if TYPE_CHECKING:
    from .._types import Table

app = typer.Typer(
    help="Classifiers small enough to read.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help=f"A CSV, Parquet, .xlsx or .arff path or glob, or: {', '.join(datasets.__all__)}.",
    ),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL.json", help="A file written by fit --save.")
]
Target = Annotated[str, typer.Option(metavar="NAME", help="The column to predict.")]
Weight = Annotated[str | None, typer.Option(metavar="NAME", help="The column of row weights.")]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="A column to copy ahead of the prediction; may be repeated."
    ),
]
Threshold = Annotated[
    float | None, typer.Option(help="Predict the second of two classes above this probability.")
]
Jobs = Annotated[int | None, typer.Option(help="Threads; by default every core.")]


def _open(
    file: str,
    sep: Annotated[
        str | None, typer.Option(help="The CSV separator, if it is not detected.")
    ] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark.")] = None,
    encoding: Annotated[str, typer.Option(help="Any Python codec, such as cp1252.")] = "utf-8",
    na: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A text that means missing; may be repeated."),
    ] = None,
    skip: Annotated[int | None, typer.Option(help="Lines above the header.")] = None,
    names: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,C", help="The columns of a file that has no header."),
    ] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to read as text; may be repeated."),
    ] = None,
    date_format: Annotated[str | None, typer.Option(help="Such as %d/%m/%Y.")] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to leave out; may be repeated."),
    ] = None,
) -> "Table":
    from .._checks import find_column
    from .._data.files import Files

    if file in datasets.__all__ and not os.path.isfile(file):
        table = getattr(datasets, file)()
        return table.drop(
            columns=[table.columns[find_column(name, list(table))] for name in drop or ()]
        )
    return Files(
        file,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        na=na or (),
        skip=skip,
        names=names[0].split(",") if names and len(names) == 1 else names or None,
        text=text or (),
        date_format=date_format,
        drop=drop or (),
    )


def _reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `_open`, and passes it the table in place of the path."""
    own = inspect.signature(command)
    reading = list(inspect.signature(_open).parameters.values())[1:]

    @wraps(command)
    def run(file: str, **arguments: Any) -> None:
        options = {parameter.name: arguments.pop(parameter.name) for parameter in reading}
        command(file=_open(file, **options), **arguments)

    run.__signature__ = own.replace(parameters=[*own.parameters.values(), *reading])  # type: ignore[attr-defined]
    run.__annotations__ = _open.__annotations__ | command.__annotations__ | {"file": File}
    return run


def _pairs(
    option: str, texts: list[str] | None, split: Callable[[str, str], tuple[str, str, str]]
) -> dict[str, object]:
    """A value is a Python literal if it reads as one, and else text."""
    pairs = {}
    for name, sign, value in (split(text, "=") for text in texts or ()):
        if not (sign and name):
            raise ValueError(f"{option} takes NAME=VALUE, got {name + value!r}")
        try:
            pairs[name] = ast.literal_eval(
                {"true": "True", "false": "False", "none": "None"}.get(value, value)
            )
        except ValueError, SyntaxError:
            pairs[name] = value
    return pairs


@app.command()
@_reads_table
def fit(
    file: File,
    target: Target,
    model: Annotated[str, typer.Option(help="oner, prism, tree, rcar, knn or knn_tree.")] = "oner",
    weight: Weight = None,
    cost: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS=N", help="The cost of missing a class; may be repeated."),
    ] = None,
    threshold: Threshold = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Any parameter of the model; may be repeated."
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL.json", help="Where to write the model.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Fit a model and print it."""
    from . import jobs as run

    parameters = {"n_jobs": jobs} | _pairs("--set", settings, str.partition)
    run.fit(
        file,
        target,
        model,
        parameters,
        weight=weight,
        costs=_pairs("--cost", cost, str.rpartition),
        threshold=threshold,
        save=save,
    )


@app.command()
@_reads_table
def predict(
    model: ModelFile,
    file: File,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A .csv, .tsv, .csv.gz or .parquet file; by default CSV on standard output.",
        ),
    ] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the probability and the reasons.")
    ] = False,
    of: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Explain this class rather than the prediction."),
    ] = None,
    top: Annotated[int | None, typer.Option(help="Give at most this many reasons.")] = None,
    keep: Keep = None,
    jobs: Jobs = None,
) -> None:
    """Write a prediction for each row."""
    from . import jobs as run

    wants_reasons = explain or of is not None or top is not None
    run.predict(
        model,
        file,
        out,
        keep=keep or [],
        proba=proba,
        reasons=(of, top) if wants_reasons else None,
        n_jobs=jobs,
    )


@app.command()
@_reads_table
def compare(
    file: File,
    target: Target,
    model: Annotated[
        list[str] | None, typer.Option(help="A model to include; may be repeated. By default all.")
    ] = None,
    scoring: Annotated[
        str, typer.Option(help="roc_auc, log_loss, accuracy or balanced_accuracy.")
    ] = "roc_auc",
    groups: Annotated[
        str | None, typer.Option(metavar="NAME", help="A column whose groups stay in one fold.")
    ] = None,
    weight: Weight = None,
    jobs: Jobs = None,
) -> None:
    """Cross-validate every model on the same folds."""
    from .._estimators.compare import compare

    table = compare(
        file,
        target,
        models=model or None,
        scoring=scoring,
        groups=groups,
        sample_weight=weight,
        n_jobs=jobs,
    )
    table["chosen"] = table["chosen"].map({True: "*", False: ""})
    print(
        table.round(4)
        .round({"size": 1, "conditions": 1, "rows": 0, "seconds": 3})
        .to_string(na_rep="-")
    )


@app.command()
def sql(
    model: ModelFile,
    dialect: Annotated[str, typer.Option(help="duckdb, sqlite or postgres.")] = "duckdb",
    probability_of: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Give this class's probability.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(metavar="NAME", help="Give a whole SELECT from this table.")
    ] = None,
    keep: Keep = None,
) -> None:
    """Print the model as SQL."""
    from .jobs import find_class, load_classifier

    fitted = load_classifier(model)
    if not hasattr(fitted, "to_sql"):
        raise ValueError(f"{model} holds a {type(fitted).__name__}; only rule models have SQL")
    print(
        fitted.to_sql(
            dialect, find_class(probability_of, fitted.classes_), table=table, keep=keep or ()
        )
    )
