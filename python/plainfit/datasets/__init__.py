"""Small public tables, each with its target where the R examples expect it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["breastcancer", "contact_lenses", "iris", "life_insurance", "vote"]


def _read(name: str) -> "pd.DataFrame":
    from importlib.resources import files

    import pandas as pd

    with files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, keep_default_na=False, na_values=[""])


def iris() -> "pd.DataFrame":
    """150 flowers of three species (Anderson 1935, Fisher 1936). The target is last."""
    return _read("iris")


def breastcancer() -> "pd.DataFrame":
    """699 biopsies (W. H. Wolberg, University of Wisconsin Hospitals). The target is last."""
    return _read("breastcancer")


def vote() -> "pd.DataFrame":
    """435 voting records (Congressional Quarterly 1984, J. Schlimmer). The target is first."""
    table = _read("vote")
    return table[[table.columns[-1], *table.columns[:-1]]]


def contact_lenses() -> "pd.DataFrame":
    """24 prescriptions (J. Cendrowska 1987). The target is last."""
    return _read("contact_lenses")


def life_insurance() -> "pd.DataFrame":
    """15 responses to an offer (after Roiger and Geatz). The target is last."""
    return _read("life_insurance")
