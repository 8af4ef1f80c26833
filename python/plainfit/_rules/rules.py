"""The type that holds the rules of every model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .. import _core
from .._checks import option
from .._data.blocks import Block
from .._data.features import Feature
from .._data.training import Schema
from .._types import Array, Label, Unchecked
from .conditions import Condition
from .evaluate import Bodies, Checks, bind

MAX_PRINTED = 100
#: A longer rule does not push the others' outcomes to the right.
MAX_ALIGNED = 70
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
    #: What the model answers when no rule fires, as a rule with no condition.
    default: Rules | None = None

    @staticmethod
    def learnt(schema: Schema, features: Sequence[Feature], found: "_core.Learnt") -> Rules:
        tests = [Condition.of(fields, features) for fields in found["conditions"]]
        return Rules.of_arrays(schema, features, tests, found["arrays"]).compact()

    @staticmethod
    def of_arrays(
        schema: Schema,
        features: Sequence[Feature],
        tests: Sequence[Condition],
        arrays: "_core.RuleArrays",
    ) -> Rules:
        return Rules(
            schema,
            tuple(features),
            tuple(tests),
            starts=arrays["starts"],
            items=arrays["items"],
            class_codes=arrays["class_codes"],
            covered=arrays["covered_mass"],
            correct=arrays["correct_mass"],
        )

    def __len__(self) -> int:
        return len(self.class_codes)

    @property
    def conditions(self) -> Array:
        return np.diff(self.starts)

    @cached_property
    def sizes(self) -> Array:
        """Each rule's size: one for each bound or short set of levels, and more for a long set."""
        return self._add_up(np.array(_core.condition_sizes(self.tests), int))

    def _add_up(self, of_tests: Array) -> Array:
        return np.diff(np.concatenate([[0], np.cumsum(of_tests[self.items])])[self.starts])

    @property
    def scored_codes(self) -> Array:
        """The class to whose score each weight adds. Of two classes, that is always the second."""
        return np.ones_like(self.class_codes) if len(self.schema.classes) == 2 else self.class_codes

    @property
    def prediction(self) -> Array:
        return self.schema.classes[self.class_codes]

    @property
    def support(self) -> Array:
        """The share of all rows that the rule covers and gets right."""
        return self.correct / self.schema.class_counts.sum()

    @property
    def confidence(self) -> Array:
        return self.correct / np.where(self.covered, self.covered, 1)

    @property
    def lift(self) -> Array:
        counts = self.schema.class_counts
        return self.confidence / (counts / counts.sum())[self.class_codes]

    def __getitem__(self, key: Unchecked) -> Rules:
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

    def __iter__(self) -> Iterator[Rules]:
        return (self[place : place + 1] for place in range(len(self)))

    def _measure(self, argument: str, name: str) -> Array:
        return getattr(
            self, option(argument, name, MEASURES[: None if self.weight is not None else -1])
        )

    def sort(self, by: str | list[str] = "confidence", ascending: bool = False) -> Rules:
        """Sort by one measure or several, largest first. Equal rules keep their order."""
        keys = [
            self._measure("by", name).astype(float)
            for name in ([by] if isinstance(by, str) else by)
        ]
        return self[np.lexsort([key if ascending else -key for key in reversed(keys)])]

    def filter(
        self,
        *,
        prediction: Label = None,
        feature: Label = None,
        max_conditions: int | None = None,
        **least: float,
    ) -> Rules:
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
            keep &= self._add_up(is_on) > 0
        if max_conditions is not None:
            keep &= self.conditions <= max_conditions
        for name, value in least.items():
            if not name.startswith("min_"):
                raise TypeError(f"filter() got an unexpected keyword argument {name!r}")
            keep &= self._measure("the measure after min_", name.removeprefix("min_")) >= value
        return self[keep]

    def to_frame(self, *, default: bool = False) -> pd.DataFrame:
        """A row for each rule: its conditions as text, its prediction and its measures.

        Args:
            default: Adds a last row, "Otherwise", for the rows on which no rule of a list fires.
        """
        return self._frame(self.texts(), default)

    def _frame(self, texts: list[str], default: bool) -> pd.DataFrame:
        rows = np.float64 if self.covered.dtype.kind == "f" else np.int64
        columns = {"rule": texts, "conditions": self.conditions, "prediction": self.prediction}
        columns |= {"covered": self.covered.astype(rows), "correct": self.correct.astype(rows)}
        columns |= {"support": self.support, "confidence": self.confidence, "lift": self.lift}
        frame = pd.DataFrame(
            columns if self.weight is None else columns | {"weight": self.weight}, copy=False
        )
        if not default or self.default is None:
            return frame
        last = self.default._frame(["Otherwise"], default=False).set_axis([len(self)])
        return pd.concat([frame, last]) if len(self) else last

    def texts(self, *, whole: bool = True) -> list[str]:
        """Each rule's conditions. Without `whole`, long sets of levels are cut short."""
        tests = [test.text(self.features[test.feature], whole=whole) for test in self.tests]
        return _core.describe_rules(bodies=self.bodies, conditions=tests)

    def outcomes(self) -> list[str]:
        """What follows each rule's "then"."""
        target, classes = self.schema.target, self.schema.classes
        if self.weight is None:
            return [f"{target} = {label}" for label in self.prediction]
        return [
            f"{weight:+.3g} for {target} = {label}"
            for weight, label in zip(self.weight, classes[self.scored_codes])
        ]

    def sentences(self) -> list[str]:
        texts = self.texts(whole=False)
        width = max((len(text) for text in texts if len(text) <= MAX_ALIGNED), default=0)
        return [
            f"If {text:<{width}} then {outcome}" for text, outcome in zip(texts, self.outcomes())
        ]

    def head(self, count: int | None) -> Rules:
        return self if count is None or len(self) <= count else self[:count].compact()

    def to_text(self, max_rules: int | None = None) -> str:
        """The rules as aligned sentences, one on each line."""
        lines = self.head(max_rules).sentences()
        if len(lines) < len(self):
            lines.append(f"... and {len(self) - len(lines):,} more rules")
        return "\n".join(lines) or "No rules"

    def __repr__(self) -> str:
        return self.to_text(MAX_PRINTED)

    def _repr_html_(self, probabilities: Sequence[str] = ()) -> str:
        shown = replace(self.head(MAX_PRINTED), default=self.default)
        frame = shown._frame(shown.texts(whole=False), default=True)
        if probabilities:
            frame.insert(2, "probability", probabilities[: len(frame)])
        table = frame.to_html(float_format="{:.3f}".format)
        return f"{table}<p>{len(shown):,} of {len(self):,} rules</p>"

    @property
    def bodies(self) -> Bodies:
        return Bodies(self.starts, self.items)

    def bind(self, block: Block) -> Checks:
        return bind(block, self.features, self.tests)

    def compact(self) -> Rules:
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

    def with_counts(self, counts: Array) -> Rules:
        """Takes each rule's rows of each class."""
        return replace(
            self, covered=counts.sum(axis=1), correct=counts[np.arange(len(self)), self.class_codes]
        )

    def importances(self, worth: Array) -> Array:
        """Each feature's share of the rules' `worth`, which a rule splits among its conditions."""
        positions = np.array([self.features[test.feature].position for test in self.tests], int)
        parts = np.repeat(worth / np.maximum(self.conditions, 1), self.conditions)
        totals = np.bincount(positions[self.items], parts, len(self.schema.names)).astype(float)
        return totals / (totals.sum() or 1)
