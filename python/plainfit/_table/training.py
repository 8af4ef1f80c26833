"""A surveyed training table, and the passes over it that learners share.

Each pass is a function of one block and its labels, whose results merge. A table in memory is a
single block; files and Dask frames are many.
"""

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from .. import _core
from .._checks import find_column, listed, warn
from .._runtime import Runtime
from .bins import Binning, Bins
from .blocks import Block, Labels
from .columns import Array, Categorical, Request, unsigned
from .dataset import Dataset
from .features import Feature, warn_of_look_alikes
from .frames import Frame
from .sources import Stream
from .survey import (
    Facts,
    LevelFacts,
    NumberFacts,
    Summary,
    Survey,
    check_cells,
    count_classes,
    count_labels,
    count_missing,
    describe_columns,
    skip_incomplete,
)
from .target import (
    MAX_CLASSES,
    class_weights,
    label_array,
    read_labels,
    to_labels,
    too_many_classes,
)
from .values import parse_range, sort_levels

T = TypeVar("T")
MAX_ROWS = 2**32 - 1


@dataclass(frozen=True, eq=False)
class Schema:
    """What every model remembers of its training table as a whole."""

    names: tuple[Hashable, ...]
    is_named: bool
    target: Hashable
    classes: Array
    class_counts: Array


def _read_target(data: Dataset, frame: Frame, runtime: Runtime) -> Categorical:
    if data.target is None:
        return Categorical(np.zeros(frame.rows, np.uint8), [0])
    frame, position = (frame, data.target) if isinstance(data.target, int) else (data.target, 0)
    if data.target_bins is None:
        return read_labels(frame, position, data.target_name, runtime)
    feature, bins = data.target_bins
    column = feature.conform(
        frame.read(position, Request(feature.name, runtime, 0)), frame.rows, runtime
    )
    (codes,) = _core.recode(
        runtime, [column], [bins.cuts], [np.arange(len(bins.cuts) + 2, dtype=np.int8)], frame.rows
    )
    return Categorical(unsigned(codes), bins.labels(feature))


def _survey(
    data: Dataset, block: Block, max_values: int, keep_codes: bool
) -> tuple[Survey, Labels]:
    target = _read_target(data, block.frame, block.runtime)
    classes = sort_levels(target.levels) or [None]
    labels = (
        Labels.single(block.rows)
        if data.target is None
        else to_labels(target, classes, block.runtime)
    )
    counts = count_labels(block, labels)
    columns = describe_columns(block, labels, max_values, keep_codes)
    labelled = int(counts.sum())
    gaps = np.array([count_missing(facts) for facts in columns], np.int64)
    if data.drops_incomplete and gaps.any():
        labels = skip_incomplete(block, np.flatnonzero(gaps).tolist(), labels)
        counts = count_labels(block, labels)
        columns = describe_columns(block, labels, max_values, keep_codes)
    return Survey(
        data.names, block.rows, labelled, classes, target.dtype, counts, columns, gaps, max_values
    ), labels


class Training:
    """Surveys a table on creation. `features` leaves out identifiers unless `keeps_identifiers`."""

    def __init__(
        self,
        data: Dataset,
        runtime: Runtime,
        binning: Binning | None = None,
        class_weight: Any = None,
        *,
        keep_codes: bool = True,
        keeps_identifiers: bool = False,
        quiet: bool = False,
    ) -> None:
        self.data = data
        self.runtime = runtime
        self._binning = binning
        self._memory: tuple[Block, Labels] | None = None
        if not data.features:
            rows = getattr(data.source, "rows", 0)
            raise ValueError(
                f"the table is empty: 0 feature(s) (shape=({rows}, 0)) while a minimum of 1 is "
                "required."
            )
        # Methods with a bin for each class need that many values, before the classes are known.
        self._max_values = (
            0
            if binning is None or binning.method in ("holte", "mdlp", "quick_mdlp")
            else binning.bins or MAX_CLASSES
        )
        survey = self._run_survey(keep_codes)
        self._report_rows(survey, quiet)
        present = [label for label, count in zip(survey.classes, survey.class_counts) if count]
        self.classes = sort_levels(present)
        if len(self.classes) > MAX_CLASSES:
            raise too_many_classes(data.target_name)
        if self._memory is not None and self.classes != survey.classes:
            block, labels = self._memory
            self._memory = (
                block,
                to_labels(Categorical(labels.codes, survey.classes), self.classes, runtime),
            )
        self.survey = survey.with_classes(self.classes)
        self.rows = int(self.survey.class_counts.sum())
        self.weights = class_weights(class_weight, self.classes, self.survey.class_counts)
        classes = label_array(self.classes, survey.class_dtype)
        self.schema = Schema(
            tuple(data.names),
            data.source.is_named,
            data.target_name,
            classes,
            self.survey.class_counts,
        )
        self.summaries: dict[int, Summary] = {}
        self.level_counts: dict[int, Array] = {}
        #: The tables that the search for cuts gave on its way.
        self._counted: dict[Bins, Array] = {}
        self.features = self._describe_features(keeps_identifiers)
        if not keeps_identifiers:
            named = [(feature.name, feature.levels) for feature in self.features if feature.levels]
            for name, levels in [*named, (data.target_name, tuple(self.classes))]:
                warn_of_look_alikes(name, levels, levels)

    def _run_survey(self, keep_codes: bool) -> Survey:
        source, max_values = self.data.source, self._max_values
        if not isinstance(source, Stream):
            block = Block(source, self.data.features, self.runtime)
            survey, labels = _survey(self.data, block, max_values, keep_codes)
            self._memory = block, labels
            return survey
        roles = self.data.roles

        def work(frame: Frame, runtime: Runtime) -> Survey:
            data = roles.on(frame)
            return _survey(data, Block(frame, data.features, runtime), max_values, keep_codes)[0]

        return source.fold(self.data.needed, work, Survey.merge, self.runtime)

    def _report_rows(self, survey: Survey, quiet: bool) -> None:
        data, kept = self.data, int(survey.class_counts.sum())
        if not survey.rows:
            raise ValueError("the table is empty: it has 0 rows (0 samples)")
        if survey.rows > MAX_ROWS:
            raise ValueError(f"the table has more than {MAX_ROWS:,} rows, which is the limit")
        if (unlabelled := survey.rows - survey.labelled) and not (
            data.follows_r and survey.labelled
        ):
            raise ValueError(
                f"Input y contains NaN: the target {data.target_name!r} is missing in "
                f"{unlabelled:,} row(s); drop or fill them first"
            )
        if not kept:
            order = np.argsort(-survey.gaps, kind="stable")[: np.count_nonzero(survey.gaps)]
            whole = order[survey.gaps[order] == survey.labelled]
            blamed = [survey.names[position] for position in (whole if len(whole) else order)]
            raise ValueError(
                f"no complete row is left, because of the missing values in {listed(blamed)}"
            )
        if kept < survey.rows and not quiet:
            cause = (
                "missing values"
                if data.drops_incomplete
                else f"a missing target {data.target_name!r}"
            )
            warn(f"{survey.rows - kept} instance(s) removed due to {cause}")

    def _describe_features(self, keeps_identifiers: bool) -> list[Feature]:
        features, identifiers, unused = [], [], []
        for position, (name, facts) in enumerate(zip(self.survey.names, self.survey.columns)):
            feature = self._describe(position, name, facts)
            if feature is None or len(feature.levels) > max(20, self.rows / 2):
                identifiers.append(name)
            elif (
                isinstance(facts, LevelFacts)
                and facts.has_own_order
                and len(feature.levels) < len(facts.levels)
            ):
                unused.append(name)
            if feature is not None and (keeps_identifiers or identifiers[-1:] != [name]):
                features.append(feature)
        if not keeps_identifiers and identifiers:
            warn(
                f"left out as identifiers, with nearly a level for each row: {listed(identifiers)}"
            )
        if not keeps_identifiers and unused and self.data.follows_r:
            warn(f"unused levels are ignored in {listed(unused)}")
        return features

    def _describe(self, position: int, name: Hashable, facts: Facts) -> Feature | None:
        if isinstance(facts, NumberFacts):
            self.summaries[position] = facts.summary
            return Feature(name, position, facts.kind)
        if not isinstance(facts, LevelFacts):
            return None
        places = {
            facts.levels[place]: place
            for place in np.flatnonzero(facts.counts[:-1].any(axis=1)).tolist()
        }
        levels = list(places) if facts.has_own_order else sort_levels(places)
        self.level_counts[position] = facts.counts[[*map(places.__getitem__, levels), -1]]
        return Feature(name, position, "category", tuple(levels))

    @property
    def memory(self) -> tuple[Block, Labels]:
        """The one block of a table in memory."""
        assert self._memory is not None
        return self._memory

    @property
    def is_in_memory(self) -> bool:
        return self._memory is not None

    def has_gaps(self, feature: Feature) -> bool:
        return count_missing(self.survey.columns[feature.position]) > 0

    def subset(self, rows: Array) -> "Training":
        """Some rows of a table in memory, with the same features, classes and weights."""
        block, labels = self.memory[0], self.memory[1].only(rows)
        part = copy.copy(self)
        part._memory = (block, labels)
        part.rows = int(np.count_nonzero(labels.takes_part))
        summaries = _core.summarise(
            self.runtime, block.columns(self.numeric), labels, self._max_values
        )
        part.summaries = {
            feature.position: Summary(*summary) for feature, summary in zip(self.numeric, summaries)
        }
        part.schema = replace(self.schema, class_counts=count_labels(block, labels))
        return part

    def _reader(self) -> Callable[[Dataset, Runtime], tuple[Block, Labels]]:
        """Reads a block of a stream. It holds no reference to this object, so it can travel."""
        classes = self.classes
        incomplete = np.flatnonzero(self.survey.gaps).tolist() if self.data.drops_incomplete else []

        def read(data: Dataset, runtime: Runtime) -> tuple[Block, Labels]:
            assert isinstance(data.source, Frame)
            block = Block(data.source, data.features, runtime)
            labels = to_labels(_read_target(data, data.source, runtime), classes, runtime)
            return block, skip_incomplete(block, incomplete, labels)

        return read

    def row_filter(self) -> Callable[[Frame, Runtime], Array | None]:
        """Marks the rows that took part, in a block with all the source's columns."""
        if self.rows == self.survey.rows:
            return lambda *_: None
        if self.is_in_memory:
            return lambda *_: self.memory[1].takes_part
        roles, read = self.data.roles, self._reader()
        return lambda frame, runtime: read(replace(roles, source=frame), runtime)[1].takes_part

    def fold(self, work: Callable[[Block, Labels], T], merge: Callable[[T, T], T]) -> T:
        """One pass over the rows. `work` must hold no reference to this object."""
        if not isinstance(self.data.source, Stream):
            return work(*self.memory)
        roles, read = self.data.roles, self._reader()
        return self.data.source.fold(
            self.data.needed,
            lambda frame, runtime: work(*read(roles.on(frame), runtime)),
            merge,
            self.runtime,
        )

    @property
    def numeric(self) -> list[Feature]:
        return [feature for feature in self.features if feature.is_numeric]

    def find_bins(self) -> dict[Feature, Bins]:
        """The bins of every numeric feature, by the method given on creation."""
        assert self._binning is not None
        binning = self._binning.for_classes(self.weights)
        features = self.numeric
        summaries = [self.summaries[feature.position] for feature in features]
        is_time = [feature.kind != "number" for feature in features]
        if self._memory is not None:
            block, labels = self._memory
            found = _core.find_cuts(
                self.runtime, binning, summaries, is_time, block.columns(features), labels
            )
        else:

            def run_pass(probes: bytes) -> bytes:
                return self.fold(
                    lambda block, labels: _core.run_probes(
                        block.runtime, probes, block.columns(features), labels
                    ),
                    _core.merge_findings,
                )

            found = _core.find_cuts_by_passes(binning, summaries, is_time, run_pass)
        bins = {feature: Bins(*cuts[:4]) for feature, cuts in zip(features, found)}
        self._counted = {
            bins[feature]: table.reshape(-1, len(self.classes)).view(np.int64)
            for feature, (*_, table) in zip(features, found)
            if table is not None
        }
        return bins if binning.own_cuts is None else _with_own_cuts(bins, binning.own_cuts)

    def count_bins(self, bins: Mapping[Feature, Bins]) -> list[Array]:
        """Each feature's bins by classes, with a last row for missing values."""
        features = [feature for feature in bins if bins[feature] not in self._counted]
        cuts = [bins[feature].cuts for feature in features]
        for feature, found in zip(features, cuts):
            check_cells(feature.name, len(found), len(self.classes))
        if features:
            tables = self.fold(
                lambda block, labels: count_classes(block, block.columns(features), cuts, labels),
                lambda first, second: [table + more for table, more in zip(first, second)],
            )
            self._counted |= {bins[feature]: table for feature, table in zip(features, tables)}
        return [self._counted[found] for found in bins.values()]


def _with_own_cuts(bins: dict[Feature, Bins], own: Any) -> dict[Feature, Bins]:
    names = [feature.name for feature in bins]
    by_name: Mapping[Hashable, Sequence[Any]] = (
        own if isinstance(own, Mapping) else dict.fromkeys(names, own)
    )
    features, bins = list(bins), dict(bins)
    for name, values in by_name.items():
        feature = features[find_column(name, names)]
        parsed = [
            parse_range(value, feature.kind) for value in np.ravel(np.asarray(values, object))
        ]
        cuts = np.array([np.nan if bounds is None else bounds[1] for bounds in parsed])
        if not np.isfinite(cuts).all() or (np.diff(cuts) <= 0).any():
            raise ValueError(
                f"the cuts for {name!r} must be finite and strictly increasing, got {values!r}"
            )
        low, high = bins[feature].low, bins[feature].high
        bins[feature] = Bins(
            cuts, -np.inf if (cuts <= low).any() else low, np.inf if (cuts >= high).any() else high
        )
    return bins
