"""`knn_var`, after R's knnTree."""

from dataclasses import replace

from .._checks import flag
from .._data.dask import is_dask
from .._data.labels import TARGET
from .._estimators.knn import KnnVarClassifier
from .._runtime import Runtime
from .._types import Foreign, Label, Table, Unchecked
from .evaluation import eval_model
from .formula import split_table


def knn_var(
    train: Table,
    test: Table = None,
    k_vec: Unchecked = range(1, 32, 2),
    theyre_the_same: bool = False,
    return_all_rates: bool = False,
    scaling: int = 1,
    backward: bool = False,
    max_steps: int = -1,
    save_call: bool = False,
    verbose: int = 0,
    use_big: bool = True,
    *,
    target: Label = None,
    n_jobs: int | None = None,
    client: Foreign = None,
) -> KnnVarClassifier:
    """Choose the variables, k and scaling of a kNN classifier by leave-one-out error.

    Arguments that are not listed are as in `KnnVarClassifier`.

    Args:
        train: A table whose first column is the target.
        test: A table like it, whose error rate becomes `test_rate_`.
        theyre_the_same: Says that `test` is the training table, and so is not scored.
        save_call: Keeps the arguments as text in `call_`.
        use_big: Has no effect, as memory is always linear in the rows.
        target: The name of the target, if it is not first.
        client: A Dask client whose workers score the candidates. With a Dask frame, the current
            client is used if there is one.
    """
    flag("use_big", use_big)
    model = KnnVarClassifier(
        k_vec,
        scaling=scaling,
        backward=backward,
        max_steps=max_steps,
        return_all_rates=return_all_rates,
        verbose=verbose,
        missing_flags=False,
        n_jobs=n_jobs,
    )
    split = split_table(train, None, target, y_rank=1)
    model.fit(
        split, None, client=_current_client() if client is None and is_dask(train) else client
    )
    if test is not None and not theyre_the_same:
        model._fitted = replace(model._fit, test_rate=_error_rate(model, test, split.target_name))
    if save_call:
        arguments = {
            "k_vec": k_vec,
            "scaling": scaling,
            "backward": backward,
            "max_steps": max_steps,
            "target": split.target_name,
        }
        model._fitted = replace(
            model._fit,
            call=f"knn_var({', '.join(f'{name}={value!r}' for name, value in arguments.items())})",
        )
    return model


def _current_client() -> Foreign:
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None


def _error_rate(model: KnnVarClassifier, test: Table, target: Label) -> float:
    tested = split_table(test, None, target, y_rank=1)
    source, places = tested.source.collect(tested.columns(), Runtime())
    features = source.frame.rebuild([places[key] for key in range(len(tested.features))], {}, None)
    return eval_model(
        model.predict(features), source.frame.rebuild([places[TARGET]], {}, None)
    ).error_rate
