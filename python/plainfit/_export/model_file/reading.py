"""The decoded fields of format 2 as a fitted form."""

import math
from dataclasses import replace

import numpy as np

from ..._binning.binned import BinnedColumn, BinnerFit
from ..._binning.cuts import Bins
from ..._data.features import Feature, Reading
from ..._data.training import Schema
from ..._learners.lasso import Path, Validation
from ..._learners.neighbours import Axis, Neighbours, NeighboursFit, Spread, Step
from ..._learners.oner import ChiSquared, OneRFit
from ..._learners.rcar import PathTable, RcarFit
from ..._rules.conditions import Condition, equals
from ..._rules.decision import Decision
from ..._rules.rule_list import RuleList
from ..._rules.rule_scores import RuleScores
from ..._rules.rules import Rules
from ..._rules.tree import Node, Tree, TreeFit
from ..._types import Array
from .codec import array_of
from .writing import Fields, Fit


def _floats(values: object) -> Array:
    return np.array(values, float)


def _optional(values: object, dtype: type) -> Array | None:
    return None if values is None else np.array(values, dtype)


def _feature(fields: Fields) -> Feature:
    reading = None
    if (partial := fields.get("partial")) is not None:
        reading = Reading(
            is_text=partial.get("text", False),
            is_ambiguous=partial.get("ambiguous", False),
            labels_gaps=partial.get("labels_gaps", False),
            bin_kind=partial.get("bins_of"),
            ranges=tuple(own and tuple(own) for own in partial.get("ranges", ())),
            listed_share=partial["share"],
        )
    levels, is_ordered = tuple(fields.get("levels", ())), fields.get("ordered", False)
    return Feature(
        fields["name"],
        fields["position"],
        fields["kind"],
        levels,
        is_ordered,
        fields.get("flag", False),
        saved_reading=reading,
    )


class _Reader:
    def __init__(self, content: Fields) -> None:
        target, self.body, self.report = content["target"], content["body"], content["report"]
        classes, counts = array_of(target["classes"], target["dtype"]), np.array(target["rows"])
        self.schema = Schema(
            tuple(content["columns"]), content["named"], target["name"], classes, counts
        )
        self.features = tuple(map(_feature, content["features"]))
        self.places = {feature.name: place for place, feature in enumerate(self.features)}
        self.decision = Decision(
            _optional(self.body.get("costs"), float), self.body.get("threshold")
        )

    def feature(self, fields: Fields) -> Feature:
        return self.features[self.places[fields["feature"]]]

    def condition(self, fields: Fields) -> Condition:
        place, levels = self.places[fields["feature"]], fields.get("in", fields.get("not_in"))
        codes = tuple(sorted(self.features[place].codes[level] for level in levels or ()))
        if "range" in fields:
            test = Condition(
                place,
                -math.inf if fields["range"] == "up_to" else codes[0] - 1,
                math.inf if fields["range"] == "from" else codes[-1],
            )
        elif levels is not None:
            test = Condition(place, levels=codes)
        elif "equal" in fields or "not_equal" in fields:
            test = equals(place, fields["equal" if "equal" in fields else "not_equal"])
        else:
            test = Condition(place, fields.get("above", -math.inf), fields.get("at_most", math.inf))
        negated, shown = "not_in" in fields or "not_equal" in fields, fields.get("shown")
        return test._replace(
            negated=negated, missing=fields.get("missing", False), shown=shown and tuple(shown)
        )

    def _rules(self, tests: list[Condition], arrays: Fields) -> Rules:
        covered, correct = (
            np.array(arrays[name], self.schema.class_counts.dtype)
            for name in ("covered", "correct")
        )
        bodies = np.array(arrays["starts"], np.int64), np.array(arrays["items"], np.uint32)
        return Rules(
            self.schema,
            self.features,
            tuple(tests),
            *bodies,
            np.array(arrays["class"], np.uint32),
            covered,
            correct,
        ).compact()

    def flat_rules(self, fields: Fields) -> Rules:
        return self._rules(list(map(self.condition, fields["conditions"])), fields)

    def rules(self) -> Rules:
        listed, numbers = self.body["rules"], dict[Condition, int]()
        items = [
            numbers.setdefault(self.condition(test), len(numbers))
            for rule in listed
            for test in rule["if"]
        ]
        arrays = {name: [rule[name] for rule in listed] for name in ("class", "covered", "correct")}
        return self._rules(
            list(numbers),
            arrays
            | {"starts": np.cumsum([0, *(len(rule["if"]) for rule in listed)]), "items": items},
        )

    def rule_list(self) -> RuleList:
        body, report, outcomes = self.body, self.report, [*self.body["rules"], self.body["default"]]
        fit = RuleList(
            self.rules(),
            shares=_floats([own["probabilities"] for own in outcomes]),
            answered=np.array([own["rows"] for own in outcomes]),
            size=report["size"],
            priority=_optional(body.get("order"), int),
            is_ordered=report.get("overlapping", False),
            abstains=body.get("abstains", False),
            decision=self.decision,
        )
        if "ranking" in report:
            ranking = tuple(map(tuple, report["ranking"]))
            return OneRFit(
                **vars(fit),
                ranking=ranking,
                test=ChiSquared(**report["chi_squared"]),
                is_textbook=report["textbook"],
            )
        if "tree" in report:
            nodes = (
                Node(
                    own["depth"],
                    self.condition(own["condition"]) if own["depth"] else None,
                    own["class"],
                )
                for own in report["tree"]
            )
            return TreeFit(**vars(fit), tree=Tree(tuple(nodes), self.features))
        return fit

    def _path(self, fields: Fields) -> Path:
        return Path(
            _floats(fields["lambd"]),
            _floats(fields["dev"]),
            _floats(fields["intercepts"]),
            self.flat_rules(fields["terms"]),
            term_rules=np.array(fields["term_rules"], int),
            starts=np.array(fields["starts"], int),
            numbers=np.array(fields["term_numbers"], int),
            weights=_floats(fields["weights"]),
            groups_classes=self.report["searched"],
        )

    def rule_scores(self) -> RcarFit:
        body, report, solution, validation = self.body, self.report, None, None
        if "rules" in body:
            rules = replace(
                self.rules(), weight=_floats([rule["weight"] for rule in body["rules"]])
            )
            solution = RuleScores(rules, _floats(body["intercepts"]))
        if (cv := report.get("cv")) is not None:
            error, error_se, deviance, deviance_se = (
                _floats(cv[name]) for name in ("error", "error_se", "deviance", "deviance_se")
            )
            validation = Validation(error, error_se, deviance, deviance_se, cv["select"])
        steps = report["steps"]
        return RcarFit(
            self.schema,
            PathTable(np.array(steps["df"], int), _floats(steps["dev"]), _floats(steps["lambd"])),
            report["mined_count"],
            report["lambd"],
            solution,
            validation,
            report["searched"],
            mined=self.flat_rules(report["mined"]) if "mined" in report else None,
            path=self._path(report["path"]) if "path" in report else None,
            decision=self.decision,
        )

    def _leaf(self, fields: Fields) -> Neighbours:
        def axis(own: Fields) -> Axis:
            places = _optional(own.get("places"), float)
            return Axis(
                self.feature(own),
                places,
                own.get("median", math.nan),
                own.get("divisor", 1.0),
                own.get("marks_gaps", False),
            )

        search = fields["search"]
        return Neighbours(
            axes=tuple(map(axis, fields["axes"])),
            columns=tuple(_floats(own["values"]) for own in fields["axes"]),
            labels=np.array(fields["classes"], np.uint16),
            rows=_optional(fields.get("rows"), int),
            worth=fields["vote_weights"],
            k=fields["k"],
            is_scaled=search["scaled"],
            is_backward=search["backward"],
            ks=search["ks"],
            searches=tuple(
                tuple(
                    Step(own["moved"], _floats(own["rates"]), own.get("marks_gaps", False))
                    for own in steps
                )
                for steps in search["steps"]
            ),
            spreads=tuple(Spread(*own) for own in search["spreads"]),
        )

    def neighbours(self) -> NeighboursFit:
        report, cv = self.report, self.report.get("cv", {})
        return NeighboursFit(
            self.rules(),
            tuple(map(self._leaf, self.body["leaves"])),
            self.decision,
            leaf_rates=_optional(cv.get("error"), float),
            leaf_rates_se=_optional(cv.get("error_se"), float),
            returns_all_rates=report.get("all_rates", False),
            test_rate=report.get("test_rate"),
            call=report.get("call"),
        )

    def bins(self) -> BinnerFit:
        def column(own: Fields) -> BinnedColumn:
            low, high = own["ends"]
            return BinnedColumn(
                self.feature(own),
                Bins(_floats(own["cuts"]), low, high, own.get("values")),
                own["labels"],
                own.get("has_gaps", False),
            )

        return BinnerFit(self.schema, tuple(map(column, self.body["columns"])), self.body["encode"])


def read_fit(content: Fields) -> Fit:
    reader = _Reader(content)
    bodies = {
        "rule_list": reader.rule_list,
        "rule_scores": reader.rule_scores,
        "neighbours": reader.neighbours,
        "bins": reader.bins,
    }
    return bodies[reader.body["type"]]()  # type: ignore[return-value]
