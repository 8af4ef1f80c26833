"""A fitted form as the fields of format 2."""

import math

import numpy as np

from ..._binning.binned import BinnerFit
from ..._data.features import Feature
from ..._data.labels import plain_labels
from ..._learners.lasso import Path
from ..._learners.neighbours import Axis, Neighbours, NeighboursFit
from ..._learners.oner import OneRFit
from ..._learners.rcar import RcarFit
from ..._rules.conditions import Condition
from ..._rules.decision import Decision
from ..._rules.rule_list import RuleList
from ..._rules.rules import Rules
from ..._rules.tree import TreeFit
from ..._types import Array
from .codec import Json, encode

type Fit = RuleList | RcarFit | NeighboursFit | BinnerFit
type Fields = dict[str, Json]


def _given(**fields: Json) -> Fields:
    """Without the fields that are None or false."""
    return {
        name: value for name, value in fields.items() if value is not None and value is not False
    }


def _rounded(values: Array) -> list[float | None]:
    """Figures that are only reported. One that is not known is null."""
    return [None if math.isnan(value) else float(f"{value:.12g}") for value in values.tolist()]


def _decision(decision: Decision) -> Fields:
    return _given(
        costs=None if decision.costs is None else decision.costs.tolist(),
        threshold=decision.threshold,
    )


class _Writer:
    """Notes which levels of which features it has shown."""

    def __init__(self, *, full: bool) -> None:
        self.full = full
        self._shown: dict[int, tuple[Feature, set[object]]] = {}

    def show(self, feature: Feature, codes: Json = ()) -> list[Json]:
        levels = [feature.levels[code] for code in codes]
        self._shown.setdefault(feature.position, (feature, set()))[1].update(levels)
        return encode(levels)

    def features(self) -> list[Fields]:
        listed = (
            own if self.full else own.listing_only([own.codes[level] for level in levels])
            for own, levels in self._shown.values()
        )
        return [self._feature(own) for own in sorted(listed, key=lambda own: own.position)]

    def _feature(self, feature: Feature) -> Fields:
        fields = {"name": encode(feature.name), "position": feature.position, "kind": feature.kind}
        if feature.is_numeric:
            return fields | _given(flag=feature.is_flag)
        fields |= {"levels": encode(list(feature.levels))} | _given(ordered=feature.is_ordered)
        if (reading := feature.saved_reading) is None:
            return fields
        ranges = encode([own and list(own) for own in reading.ranges]) or None
        partial = _given(
            text=reading.is_text,
            ambiguous=reading.is_ambiguous,
            labels_gaps=reading.labels_gaps,
            bins_of=reading.bin_kind,
            ranges=ranges,
        )
        return fields | {"partial": {"share": reading.listed_share} | partial}

    def condition(self, test: Condition, feature: Feature) -> Fields:
        levels, fields = self.show(feature, test.codes(feature)), {"feature": encode(feature.name)}
        if test.bounds is None:
            fields["not_in" if test.negated else "in"] = levels
        elif not feature.is_numeric:
            fields |= {
                "in": levels,
                "range": "up_to"
                if test.above == -math.inf
                else "from"
                if test.at_most == math.inf
                else "between",
            }
        elif test.point is not None:
            fields["not_equal" if test.negated else "equal"] = encode(test.point)
        else:
            fields |= {
                name: bound
                for name, bound in zip(("above", "at_most"), test.bounds)
                if math.isfinite(bound)
            }
        return fields | _given(missing=test.missing, shown=test.shown and encode(list(test.shown)))

    def _tests(self, rules: Rules) -> list[Fields]:
        return [self.condition(test, rules.features[test.feature]) for test in rules.tests]

    def rules(self, rules: Rules) -> list[Fields]:
        tests, starts, items = self._tests(rules), rules.starts.tolist(), rules.items.tolist()
        figures = zip(
            starts,
            starts[1:],
            rules.class_codes.tolist(),
            rules.covered.tolist(),
            rules.correct.tolist(),
        )
        return [
            {
                "if": [tests[item] for item in items[start:end]],
                "class": code,
                "covered": covered,
                "correct": correct,
            }
            for start, end, code, covered, correct in figures
        ]

    def flat_rules(self, rules: Rules) -> Fields:
        """As arrays, for the mined rules, which may be millions."""
        arrays = {
            "starts": rules.starts,
            "items": rules.items,
            "class": rules.class_codes,
            "covered": rules.covered,
            "correct": rules.correct,
        }
        return {"conditions": self._tests(rules)} | {
            name: array.tolist() for name, array in arrays.items()
        }

    def rule_list(self, fit: RuleList) -> tuple[Fields, Fields]:
        *outcomes, default = (
            {"probabilities": shares, "rows": rows}
            for shares, rows in zip(fit.shares.tolist(), fit.answered.tolist())
        )
        body = {
            "type": "rule_list",
            "rules": list(map(dict.__or__, self.rules(fit.learnt), outcomes)),
            "default": default,
        }
        body |= _given(
            order=None if fit.priority is None else fit.priority.tolist(), abstains=fit.abstains
        )
        report: Fields = {"size": fit.size} | _given(overlapping=fit.is_ordered)
        if isinstance(fit, OneRFit):
            report |= {
                "ranking": encode(list(map(list, fit.ranking))),
                "chi_squared": fit.test._asdict(),
                "textbook": fit.is_textbook,
            }
        if isinstance(fit, TreeFit):
            report["tree"] = [
                {"depth": depth, "class": code}
                | _given(condition=test and self.condition(test, fit.tree.features[test.feature]))
                for depth, test, code in fit.tree.nodes
            ]
        return body | _decision(fit.decision), report

    def rule_scores(self, fit: RcarFit) -> tuple[Fields, Fields]:
        body: Fields = {"type": "rule_scores"}
        if (scores := fit.solution) is not None:
            weights = zip(
                self.rules(scores.rules),
                scores.votes.class_codes.tolist(),
                scores.votes.weights.tolist(),
            )
            body |= {
                "intercepts": scores.intercepts.tolist(),
                "rules": [
                    rule | {"adds_to": code, "weight": weight} for rule, code, weight in weights
                ],
            }
        table = {
            "df": fit.table.df.tolist(),
            "dev": _rounded(fit.table.dev),
            "lambd": fit.table.lambd.tolist(),
        }
        report = {
            "lambd": fit.penalty,
            "searched": fit.is_searched,
            "mined_count": fit.mined_count,
            "steps": table,
        }
        if (held_out := fit.validation) is not None:
            report["cv"] = {
                "select": held_out.select,
                "error": held_out.error.tolist(),
                "error_se": _rounded(held_out.error_se),
                "deviance": _rounded(held_out.deviance),
                "deviance_se": _rounded(held_out.deviance_se),
            }
        if (self.full or fit.solution is None) and fit.mined is not None and fit.path is not None:
            report |= {"mined": self.flat_rules(fit.mined), "path": self._path(fit.path)}
        return body | _decision(fit.decision), report

    def _path(self, path: Path) -> Fields:
        return {
            "lambd": path.penalties.tolist(),
            "dev": path.deviance_explained.tolist(),
            "intercepts": path.intercepts.tolist(),
            "terms": self.flat_rules(path.terms),
            "term_rules": path.term_rules.tolist(),
            "starts": path.starts.tolist(),
            "term_numbers": path.numbers.tolist(),
            "weights": path.weights.tolist(),
        }

    def _axis(self, axis: Axis, values: Array) -> Fields:
        fields = {"feature": encode(axis.feature.name), "values": values.tolist()}
        self.show(axis.feature, range(len(axis.feature.levels)))
        if axis.places is not None:
            return fields | {"places": axis.places.tolist()}
        return fields | (
            {"marks_gaps": True}
            if axis.marks_gaps
            else {"median": axis.median, "divisor": axis.divisor}
        )

    def _leaf(self, model: Neighbours) -> Fields:
        searches = [
            [
                {"moved": step.position, "rates": step.rates.tolist()}
                | _given(marks_gaps=step.marks_gaps)
                for step in steps
            ]
            for steps in model.searches
        ]
        return {
            "k": model.k,
            "vote_weights": model.worth,
            "axes": list(map(self._axis, model.axes, model.columns)),
            "classes": model.labels.tolist(),
            "search": {
                "scaled": model.is_scaled,
                "backward": model.is_backward,
                "ks": model.ks,
                "steps": searches,
                "spreads": encode([list(own) for own in model.spreads]),
            },
        } | _given(rows=None if model.rows is None else model.rows.tolist())

    def neighbours(self, fit: NeighboursFit) -> tuple[Fields, Fields]:
        body = {
            "type": "neighbours",
            "rules": self.rules(fit.leaves),
            "leaves": list(map(self._leaf, fit.models)),
        }
        report = _given(all_rates=fit.returns_all_rates, test_rate=fit.test_rate, call=fit.call)
        if fit.leaf_rates is not None and fit.leaf_rates_se is not None:
            report["cv"] = {
                "error": fit.leaf_rates.tolist(),
                "error_se": fit.leaf_rates_se.tolist(),
            }
        return body | _decision(fit.decision), report

    def bins(self, fit: BinnerFit) -> tuple[Fields, Fields]:
        columns = []
        for column in fit.columns:
            self.show(column.feature)
            bins, fields = (
                column.bins,
                {"feature": encode(column.feature.name), "labels": column.labels},
            )
            fields |= {"cuts": bins.cuts.tolist(), "ends": encode([bins.low, bins.high])}
            columns.append(fields | _given(values=bins.values, has_gaps=column.has_gaps))
        return {"type": "bins", "encode": fit.encode, "columns": columns}, {}


def write_fit(fit: Fit, *, full: bool) -> Fields:
    writer, schema = _Writer(full=full), fit.schema
    if isinstance(fit, RuleList):
        body, report = writer.rule_list(fit)
    elif isinstance(fit, RcarFit):
        body, report = writer.rule_scores(fit)
    else:
        body, report = (
            writer.neighbours(fit) if isinstance(fit, NeighboursFit) else writer.bins(fit)
        )
    target = {
        "name": encode(schema.target),
        "classes": encode(plain_labels(schema.classes)),
        "dtype": schema.classes.dtype.str,
        "rows": np.asarray(schema.class_counts).tolist(),
    }
    return {
        "columns": encode(list(schema.names)),
        "named": schema.is_named,
        "target": target,
        "features": writer.features(),
        "body": body,
        "report": report,
    }
