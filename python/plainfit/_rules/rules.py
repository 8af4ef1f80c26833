"""The type that holds the rules of every model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import _core
from .._checks import option
from .._table.blocks import Block
from .._table.columns import Array
from .._table.features import Feature
from .._table.training import Schema
from .conditions import Condition
from .evaluate import Bodies, Checks, bind

MAX_PRINTED = 100
MEASURES = ("conditions", "covered", "correct", "support", "confidence", "lift", "weight")


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """Rules as flat arrays, with no Python object for each.

    They print, have a length, and take a slice, a boolean mask or positions in brackets.
    `conditions`, `prediction`, `covered`, `correct`, `support`, `confidence`, `lift` and `weight`
    are arrays with a value for each rule.

    Examples:
        >>> import plainfit as pf
        >>> rules = pf.mine_cars(pf.datasets.vote())
        >>> print(rules[rules.conditions == 1].sort("lift")[:1])
        If physician_fee_freeze = y then party = republican
    """

    schema: Schema
    features: tuple[Feature, ...]
    #: The distinct conditions, which `items` refers to.
    tests: tuple[Condition, ...]
    starts: Array
    items: Array
    class_codes: Array
    covered: Array
    correct: Array
    weight: Array | None = None

    def __len__(self) -> int:
        return len(self.class_codes)

    @property
    def conditions(self) -> Array:
        return np.diff(self.starts)

    @property
    def prediction(self) -> Array:
        return self.schema.classes[self.class_codes]

    @property
    def support(self) -> Array:
        """The share of all rows that the rule covers and gets right."""
        return self.correct / self.schema.class_counts.sum()

    @property
    def confidence(self) -> Array:
        return self.correct / np.maximum(self.covered, 1)

    @property
    def lift(self) -> Array:
        counts = self.schema.class_counts
        return self.confidence / (counts / counts.sum())[self.class_codes]

    def __getitem__(self, key: Any) -> "Rules":
        chosen = (
            np.arange(*key.indices(len(self)))
            if isinstance(key, slice)
            else np.atleast_1d(np.arange(len(self))[key])
        )
        lengths = self.starts[chosen + 1] - self.starts[chosen]
        starts = np.concatenate([[0], np.cumsum(lengths)])
        items = self.items[
            np.repeat(self.starts[chosen] - starts[:-1], lengths) + np.arange(starts[-1])
        ]
        weight = None if self.weight is None else self.weight[chosen]
        counts = self.class_codes[chosen], self.covered[chosen], self.correct[chosen]
        return Rules(self.schema, self.features, self.tests, starts, items, *counts, weight)

    def __iter__(self) -> Iterator["Rules"]:
        return (self[place : place + 1] for place in range(len(self)))

    def _measure(self, argument: str, name: str) -> Array:
        return getattr(
            self, option(argument, name, MEASURES[: None if self.weight is not None else -1])
        )

    def sort(self, by: str | list[str] = "confidence", ascending: bool = False) -> "Rules":
        """Sort by one measure or several, largest first. Equal rules keep their order."""
        keys = [
            self._measure("by", name).astype(float)
            for name in ([by] if isinstance(by, str) else by)
        ]
        return self[np.lexsort([key if ascending else -key for key in reversed(keys)])]

    def filter(
        self,
        *,
        prediction: Any = None,
        feature: Any = None,
        max_conditions: int | None = None,
        **least: float,
    ) -> "Rules":
        """Keep the rules for a class, on a feature, or with `min_<measure>` at least a value.

        For example: `rules.filter(prediction="yes", min_confidence=0.9, max_conditions=2)`.
        """
        keep = np.ones(len(self), bool)
        if prediction is not None:
            keep &= (self.schema.classes == prediction)[self.class_codes]
        if feature is not None:
            is_on = np.array(
                [self.features[test.feature].name == feature for test in self.tests], bool
            )
            keep &= np.diff(np.concatenate([[0], np.cumsum(is_on[self.items])])[self.starts]) > 0
        if max_conditions is not None:
            keep &= self.conditions <= max_conditions
        for name, value in least.items():
            if not name.startswith("min_"):
                raise TypeError(f"filter() got an unexpected keyword argument {name!r}")
            keep &= self._measure("the measure after min_", name.removeprefix("min_")) >= value
        return self[keep]

    def to_frame(self) -> pd.DataFrame:
        """A row for each rule: its conditions as text, its prediction and its measures."""
        columns = {
            "rule": self.texts(),
            "conditions": self.conditions,
            "prediction": self.prediction,
        }
        columns |= {
            "covered": self.covered.astype(np.int64),
            "correct": self.correct.astype(np.int64),
        }
        columns |= {"support": self.support, "confidence": self.confidence, "lift": self.lift}
        return pd.DataFrame(
            columns if self.weight is None else columns | {"weight": self.weight}, copy=False
        )

    def texts(self) -> list[str]:
        """Each rule's conditions."""
        return _core.describe_rules(self.bodies, [test.text for test in self.tests])

    def to_text(self, max_rules: int | None = None) -> str:
        """The rules as aligned sentences, one on each line."""
        shown = self[:max_rules]
        texts = shown.texts()
        width = min(max(map(len, texts), default=0), 70)
        outcomes = [f"{self.schema.target} = {label}" for label in shown.prediction]
        if shown.weight is not None:
            scored = (
                self.schema.classes[[1] * len(shown)]
                if len(self.schema.classes) == 2
                else shown.prediction
            )
            outcomes = [
                f"{weight:+.3g} for {self.schema.target} = {label}"
                for weight, label in zip(shown.weight, scored)
            ]
        lines = [f"If {text:<{width}} then {outcome}" for text, outcome in zip(texts, outcomes)]
        if len(shown) < len(self):
            lines.append(f"... and {len(self) - len(shown):,} more rules")
        return "\n".join(lines) or "No rules"

    def __repr__(self) -> str:
        return self.to_text(MAX_PRINTED)

    def _repr_html_(self) -> str:
        table = self[:MAX_PRINTED].to_frame().to_html(float_format="{:.3f}".format)
        return f"{table}<p>{min(len(self), MAX_PRINTED):,} of {len(self):,} rules</p>"

    @property
    def bodies(self) -> Bodies:
        return Bodies(self.starts, self.items)

    def bind(self, block: Block) -> Checks:
        return bind(block, self.features, self.tests)

    def compact(self) -> "Rules":
        """The same rules without the conditions and features that they do not use."""
        used = sorted(
            np.flatnonzero(np.bincount(self.items)).tolist(),
            key=lambda test: self.tests[test].feature,
        )
        places = {
            old: new
            for new, old in enumerate(dict.fromkeys(self.tests[test].feature for test in used))
        }
        tests = tuple(
            self.tests[test]._replace(feature=places[self.tests[test].feature]) for test in used
        )
        numbers = np.zeros(len(self.tests), np.uint32)
        numbers[used] = np.arange(len(used))
        return replace(
            self,
            features=tuple(self.features[old] for old in places),
            tests=tests,
            items=numbers[self.items],
        )

    def with_counts(self, counts: Array) -> "Rules":
        """Takes each rule's rows of each class."""
        return replace(
            self, covered=counts.sum(axis=1), correct=counts[np.arange(len(self)), self.class_codes]
        )
