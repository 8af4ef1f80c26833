"""The commands of `plainfit`."""

import inspect
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import pandas as pd
import typer

from . import _compare, datasets
from ._atomic import replacing
from ._checks import option
from ._formula import split_table
from ._models.base import Classifier
from ._rules.sql import plain_labels
from ._runtime import Runtime, running
from ._storage import load
from ._table.files import Files
from ._table.frames import Frame, as_frame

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
        help=f"A CSV or Parquet path or glob, or one of: {', '.join(datasets.__all__)}.",
    ),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL.json", help="A file written by fit --save.")
]
Target = Annotated[str, typer.Option(metavar="NAME", help="The column to predict.")]
Jobs = Annotated[int | None, typer.Option(help="Threads; by default every core.")]


def _open(
    file: str,
    sep: Annotated[
        str | None, typer.Option(help="The CSV separator, if it is not detected.")
    ] = None,
    decimal: Annotated[str, typer.Option(help="The decimal mark.")] = ".",
    encoding: Annotated[str, typer.Option(help="utf-8, utf-16 or latin-1.")] = "utf-8",
    na: Annotated[
        list[str] | None, typer.Option(help="A text that means missing; may be repeated.")
    ] = None,
    skip: Annotated[int | None, typer.Option(help="Lines above the header.")] = None,
    text: Annotated[
        list[str] | None, typer.Option(help="A column to read as text; may be repeated.")
    ] = None,
    date_format: Annotated[str | None, typer.Option(help="Such as %d/%m/%Y.")] = None,
) -> Any:
    if file in datasets.__all__ and not os.path.isfile(file):
        return getattr(datasets, file)()
    return Files(
        file,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        na=na or (),
        skip=skip,
        text=text or (),
        date_format=date_format,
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
    run.__annotations__ = command.__annotations__ | _open.__annotations__ | {"file": File}
    return run


def _check_output(path: Path | None, *inputs: Any) -> None:
    """Refuses before the work starts, and never writes over what is being read."""
    if path is not None and not path.resolve().parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    read = [
        name
        for source in inputs
        for name in getattr(source, "paths", [source])
        if isinstance(name, str | Path)
    ]
    if path is not None and path.exists() and any(path.samefile(name) for name in read):
        raise ValueError(f"cannot write {path}: it is one of the inputs")


@app.command()
@_reads_table
def fit(
    file: File,
    target: Target,
    model: Annotated[str, typer.Option(help=f"One of: {', '.join(_compare.MODELS)}.")] = "oner",
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL.json", help="Where to write the model.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Fit a model and print it."""
    estimator = _compare.MODELS[option("--model", model, list(_compare.MODELS))](n_jobs=jobs)
    _check_output(save, file)
    estimator.fit(split_table(file, None, target), None)
    if save is not None:
        estimator.save(save)
    print(estimator)


def _load_classifier(path: Path) -> Any:
    model = load(path)
    if not isinstance(model, Classifier):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not predict")
    return model


def _as_text_cell(value: Any) -> Any:
    """A leading quote keeps a spreadsheet from running a label as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return (
        f"'{value}"
        if is_formula and len(value) > 1 and pd.isna(pd.to_numeric(value, errors="coerce"))
        else value
    )


def _write_csv(tables: Iterator[pd.DataFrame], file: BinaryIO) -> None:
    for place, table in enumerate(tables):
        labels = table["prediction"].astype("category").map(_as_text_cell, na_action="ignore")
        table.assign(prediction=labels).to_csv(
            file, header=place == 0, index=False, lineterminator="\n"
        )


def _write_parquet(tables: Iterator[pd.DataFrame], file: BinaryIO, labels: list[Any]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    first = next(tables)
    schema = pa.schema(
        [
            ("prediction", pa.array(labels).type),
            *((name, pa.float64()) for name in first.columns[1:]),
        ]
    )
    with ParquetWriter(file, schema) as writer:
        writer.write_table(pa.Table.from_pandas(first, schema, preserve_index=False))
        for table in tables:
            writer.write_table(pa.Table.from_pandas(table, schema, preserve_index=False))


@app.command()
@_reads_table
def predict(
    model: ModelFile,
    file: File,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A CSV or Parquet file; by default CSV on standard output."
        ),
    ] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    jobs: Jobs = None,
) -> None:
    """Write a prediction for each row."""
    fitted = _load_classifier(model)
    source = file if isinstance(file, Files) else as_frame(file)
    _check_output(out, file, model)

    def tabulate(frame: Frame, runtime: Runtime) -> pd.DataFrame:
        block = fitted._block(frame, runtime)
        shares = zip(fitted.classes_, fitted._predict_proba(block).T) if proba else ()
        return pd.DataFrame(
            {"prediction": fitted._predict(block)}
            | {f"p_{label}": column for label, column in shares}
        )

    # Standard output is filled only once every row is done, so an error leaves nothing there.
    with (
        running(jobs, "predict") as runtime,
        tempfile.TemporaryFile() if out is None else replacing(out) as draft,
    ):
        tables = (
            source.results(fitted._needed(source), tabulate, runtime)
            if isinstance(source, Files)
            else iter([tabulate(source, runtime)])
        )
        if out is not None and out.suffix.lower() in (".parquet", ".pq"):
            _write_parquet(tables, draft, plain_labels(fitted.classes_))
        else:
            _write_csv(tables, draft)
        if out is None:
            draft.seek(0)
            shutil.copyfileobj(draft, sys.stdout.buffer)


@app.command()
@_reads_table
def compare(
    file: File,
    target: Target,
    model: Annotated[
        list[str] | None, typer.Option(help="A model to include; may be repeated. By default all.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Cross-validate every model on the same folds."""
    table = _compare.compare(file, target, models=model or None, n_jobs=jobs)
    table["chosen"] = table["chosen"].map({True: "*", False: ""})
    print(
        table.round({"accuracy": 4, "accuracy_se": 4, "conditions": 1, "seconds": 3}).to_string(
            na_rep="-"
        )
    )


@app.command()
def sql(
    model: ModelFile,
    dialect: Annotated[str, typer.Option(help="duckdb, sqlite or postgres.")] = "duckdb",
    probability_of: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Give this class's probability.")
    ] = None,
) -> None:
    """Print the model as one SQL expression."""
    fitted = _load_classifier(model)
    if not hasattr(fitted, "to_sql"):
        raise ValueError(f"{model} holds a {type(fitted).__name__}; only rule models have SQL")
    labels = {str(label): label for label in plain_labels(fitted.classes_)}
    print(
        fitted.to_sql(
            dialect, None if probability_of is None else labels.get(probability_of, probability_of)
        )
    )
