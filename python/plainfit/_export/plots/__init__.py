"""Pictures of models. matplotlib is imported only when one is drawn."""

from ..._checks import require

require("matplotlib", "plot")
