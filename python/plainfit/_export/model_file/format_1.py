"""The migration from format 1, whose records were the private classes of release 0.1.0.

Its conditions list every level that passes, and so still pass no new one.
"""

import math
import re
from dataclasses import replace
from functools import cache

import numpy as np

from ..._binning.binned import BinnedColumn, BinnerFit
from ..._binning.cuts import Bins
from ..._data.features import Feature
from ..._data.training import Schema
from ..._data.values import parse_range
from ..._learners.lasso import Path, Validation
from ..._learners.neighbours import Axis, Neighbours, NeighboursFit, Spread, Step
from ..._learners.oner import ChiSquared, OneRFit
from ..._learners.rcar import PathTable, RcarFit
from ..._rules.conditions import Condition, in_bins
from ..._rules.rule_list import RuleList
from ..._rules.rules import Rules
from ..._rules.tree import Node, Tree, TreeFit
from .writing import Fields, Fit

_BOUNDS = re.compile(
    r".* (?:<= (?P<high>.+?)|> (?P<low>.+?)|= \((?P<first>[^,]+),(?P<last>[^,]+)\])(?: or "
    r"missing\))?",
    re.DOTALL,
)


def _condition(fields: Fields, feature: Feature) -> Condition:
    """Format 1 kept the bounds that a condition prints only in its text."""
    test = Condition(
        fields["feature"],
        fields["above"],
        fields["at_most"],
        fields["levels"],
        missing=fields["missing"],
    )
    match = _BOUNDS.fullmatch(fields["text"].replace(feature.label, "", 1)) if test.bounds else None
    if match is None:
        return test
    texts = match["low"] or match["first"], match["high"] or match["last"]
    low, high = (None if text is None else parse_range(text, feature.kind) for text in texts)
    shown = low[0] if low else -math.inf, high[0] if high else math.inf
    return test if shown == test.bounds else test._replace(shown=shown)


class _Migration:
    def __init__(self, parameters: Fields) -> None:
        self.parameters = parameters
        self._feature = cache(Feature)

    def feature(self, fields: Fields) -> Feature:
        return self._feature(fields["name"], fields["position"], fields["kind"], fields["levels"])

    def schema(self, fields: Fields) -> Schema:
        return Schema(
            fields["names"],
            fields["is_named"],
            fields["target"],
            fields["classes"],
            fields["class_counts"],
        )

    def rules(self, fields: Fields) -> Rules:
        features = tuple(map(self.feature, fields["features"]))
        tests = tuple(_condition(own, features[own["feature"]]) for own in fields["tests"])
        arrays = (fields[name] for name in ("starts", "items", "class_codes", "covered", "correct"))
        return Rules(self.schema(fields["schema"]), features, tests, *arrays)

    def rule_list(self, state: Fields, model: str) -> RuleList:
        rules, priority = self.rules(state["rules"]), state["priority"]
        is_ordered = model == "PrismClassifier" and priority is None
        fit = RuleList(
            rules, state["shares"], state["answered"], int(rules.sizes.sum()), priority, is_ordered
        )
        if state["$"] == "OneRFit":
            fit = replace(
                fit,
                size=int(rules.sizes[1:].sum()),
                abstains=self.parameters["unseen"] == "missing",
            )
            test = ChiSquared(*(state["test"][name] for name in ChiSquared._fields))
            return OneRFit(**vars(fit), ranking=state["ranking"], test=test, is_textbook=True)
        if state["$"] == "TreeFit":
            tree = self.tree(state["tree"])
            return TreeFit(**vars(replace(fit, size=tree.size)), tree=tree)
        return fit

    def tree(self, fields: Fields) -> Tree:
        features = tuple(map(self.feature, fields["features"]))

        def condition(
            place: int, first: int, last: int, codes: list[int] | None, missing: bool
        ) -> Condition:
            if features[place].is_numeric and first <= last:
                return in_bins(place, fields["cuts"][place], first, last)._replace(missing=missing)
            return Condition(place, levels=tuple(codes or range(first, last + 1)), missing=missing)

        nodes = (
            Node(own["depth"], own["test"] and condition(*own["test"]), own["class_code"])
            for own in fields["nodes"]
        )
        return Tree(tuple(nodes), features)

    def rcar(self, state: Fields) -> RcarFit:
        own, mined, shown, penalty = (
            state["path"],
            self.rules(state["mined"]),
            state["shown"],
            state["penalty"],
        )
        solutions = own["penalties"], own["deviance_explained"], own["intercepts"]
        path = Path(
            *solutions,
            self.rules(own["terms"]),
            own["term_rules"],
            own["starts"],
            own["numbers"],
            own["weights"],
        )
        table = PathTable(
            path.rules_kept()[shown], path.deviance_explained[shown], path.penalties[shown]
        )
        folds = state["validation"]
        validation = folds and Validation.of(
            folds["errors"], folds["losses"], folds["sizes"], self.parameters["select"]
        )
        solution = None if penalty is None else path.at(penalty)
        return RcarFit(
            mined.schema, table, len(mined), penalty, solution, validation, False, mined, path
        )

    def neighbours(self, fields: Fields) -> Neighbours:
        return Neighbours(
            axes=tuple(
                Axis(self.feature(own["feature"]), own["places"], own["median"], own["divisor"])
                for own in fields["axes"]
            ),
            columns=fields["columns"],
            labels=fields["labels"],
            rows=fields["rows"],
            worth=fields["worth"],
            k=fields["k"],
            is_scaled=fields["is_scaled"],
            is_backward=bool(self.parameters["backward"]),
            ks=fields["ks"],
            searches=tuple(tuple(Step(*step) for step in steps) for steps in fields["searches"]),
            spreads=tuple(Spread(*own) for own in fields["spreads"]),
        )

    def knn(self, state: Fields) -> NeighboursFit:
        return NeighboursFit(
            Tree((), ()).rules(self.schema(state["schema"])),
            (self.neighbours(state["neighbours"]),),
            returns_all_rates=bool(self.parameters["return_all_rates"]),
            test_rate=state["test_rate"],
            call=state["call"],
        )

    def knn_tree(self, state: Fields) -> NeighboursFit:
        models = tuple(map(self.neighbours, state["models"]))
        return NeighboursFit(
            self.rules(state["leaves"]),
            models,
            leaf_rates=state["rates"],
            leaf_rates_se=state["standard_errors"],
        )

    def binner(self, state: Fields) -> BinnerFit:
        def column(own: Fields) -> BinnedColumn:
            bins = own["bins"]
            found = Bins(np.asarray(bins["cuts"]), bins["low"], bins["high"], bins["values"])
            return BinnedColumn(self.feature(own["feature"]), found, own["labels"], own["has_gaps"])

        return BinnerFit(
            self.schema(state["schema"]),
            tuple(map(column, state["columns"])),
            self.parameters["encode"],
        )


def migrate(state: Fields, parameters: Fields, model: str) -> Fit:
    own = _Migration(parameters)
    others = {
        "RcarFit": own.rcar,
        "KnnFit": own.knn,
        "KnnTreeFit": own.knn_tree,
        "BinnerFit": own.binner,
    }
    return others[state["$"]](state) if state["$"] in others else own.rule_list(state, model)  # type: ignore[return-value]
