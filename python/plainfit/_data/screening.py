"""The columns that no model may learn from, and the warnings about the others."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np

from .. import _core
from .._checks import listed, warn
from .._runtime import Runtime
from .._types import Array, Unchecked
from .blocks import Block
from .dataset import Dataset
from .features import Feature, value_of
from .labels import Labels
from .matching import MAX_COMPARED, warn_of_look_alikes
from .profile import LevelFacts
from .training import Training, profile_table, warn_of_dropped_rows
from .values import GAP_MARKS

_SAVED_INDEX = re.compile(
    r"Unnamed: 0(\.\d+)?|__index_level_\d+__|__null_dask_index__|row[._]?names|"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORD = re.compile(r"(u|uu|gu|row|user|case|customer|client|patient|passenger|order|record)?id")
_ID_NAMES = {"index", "idx", "row", "rownum", "rownumber", "level_0"}
#: Repeats are sought among about this many of a column's values.
CHECKED_VALUES = 200_000


def prepare(
    data: Dataset,
    runtime: Runtime,
    *,
    max_values: int = 0,
    class_weight: Unchecked = None,
    keep_codes: bool = True,
) -> Training:
    """Profiles a table, and leaves out the columns that must not be learnt from."""
    training = profile_table(
        data, runtime, max_values=max_values, class_weight=class_weight, keep_codes=keep_codes
    )
    warn_of_dropped_rows(training)
    training = training.with_long_codes()
    names, columns = training.profile.names, training.profile.columns
    indexes = [
        at
        for at, name in enumerate(names)
        if isinstance(name, str) and _SAVED_INDEX.fullmatch(name)
    ]
    faults = {
        "as a saved index": (indexes, "rename it"),
        "as the target itself": (_copies_of_target(training), "give y another name"),
        "as identifiers, with nearly a level for each row": (
            [at for at, facts in enumerate(columns) if training.is_identifier(facts)],
            "group its levels, or convert it to the dates or numbers that it spells",
        ),
        "as identifiers, with another whole number in each row": (
            _numbered_ids(training),
            "rename it",
        ),
    }
    _warn_of_text(training)
    left_out: set[int] = set()
    for fault, (positions, remedy) in faults.items():
        if fresh := [names[at] for at in positions if at not in left_out]:
            warn(f"left out {fault}: {listed(fresh)}; to keep such a column, {remedy}")
        left_out.update(positions)
    training = replace(
        training, features=tuple(own for own in training.features if own.position not in left_out)
    )
    _warn_of_levels(training)
    return training


def _is_id_like(name: object) -> bool:
    words = [word.lower() for word in _WORD.findall(str(name))]
    is_marked = any(_ID_WORD.fullmatch(word) for word in words[:1] + words[-1:])
    return is_marked or "".join(words) in _ID_NAMES or name in _ID_NAMES


def _numbered_ids(training: Training) -> list[int]:
    rows = int(training.profile.class_rows.sum())

    def may_be_distinct(feature: Feature) -> bool:
        summary = training.summary(feature)
        has_room = summary.high - summary.low + 1 >= rows > 2 and summary.finite > summary.missing
        return feature.kind == "number" and has_room and _is_id_like(feature.name)

    suspects = [] if training.data.follows_r else list(filter(may_be_distinct, training.numeric))
    if not suspects:
        return []
    # Equal values hash alike, so a repeat is kept whole or not at all.
    kept_hashes = np.uint64(min(CHECKED_VALUES / rows, 1) * (2**64 - 2**12))

    def some_values(block: Block, labels: Labels) -> list[Array]:
        columns = [
            own.to_numpy(block.runtime)[labels.takes_part]
            for own in block.columns(suspects)
            if isinstance(own, _core.Numbers)
        ]
        hashes = (
            (own.view(np.uint64) ^ own.view(np.uint64) >> np.uint64(32))
            * np.uint64(0x9E3779B97F4A7C15)
            for own in columns
        )
        return [
            own[(hashed <= kept_hashes) & ~np.isnan(own)] for own, hashed in zip(columns, hashes)
        ]

    found = training.fold(
        some_values, lambda first, second: list(map(np.append, first, second)), suspects
    )
    # Floats merge ids of twenty digits, which are not repeats.
    return [
        feature.position
        for feature, values in zip(suspects, found)
        if not (values % 1).any()
        and (len(np.unique(values)) == len(values) or abs(values).max() > 2**53)
    ]


def _copies_of_target(training: Training) -> list[int]:
    """A column of the target's name that tells its classes one for one; or, if the target has no
    name, a column with the very same values. A table's only column is what it has to learn from."""
    data, classes = training.data, training.classes
    if not (
        data.has_outside_target and data.source.is_named and len(data.features) > 1 < len(classes)
    ):
        return []

    def is_suspect(feature: Feature) -> bool:
        if feature.is_numeric:
            summary = training.summary(feature)
            has_its_range = (summary.low, summary.high) == (classes[0], classes[-1])
            return has_its_range if data.has_unnamed_target else feature.name == data.target_name
        return len(feature.levels) == len(classes) and (
            data.has_unnamed_target or feature.name == data.target_name
        )

    def is_copy(facts: object) -> bool:
        if not isinstance(facts, LevelFacts) or facts.counts[-1].any():
            return False
        levels, codes = np.nonzero(facts.counts[:-1])
        is_same = all(facts.levels[level] == classes[code] for level, code in zip(levels, codes))
        return len(levels) == len(set(levels)) == len(classes) and (
            is_same or not data.has_unnamed_target
        )

    suspects = list(filter(is_suspect, training.features))
    numeric = training.profile_as_labels(
        [own.position for own in suspects if own.is_numeric], len(classes)
    )
    return [
        own.position
        for own in suspects
        if is_copy(numeric.get(own.position, training.profile.columns[own.position]))
    ]


def _warn_of_text(training: Training) -> None:
    def holds_fractions(feature: Feature) -> bool:
        texts = (
            level
            for level in islice(feature.levels, MAX_COMPARED)
            if str(level).strip().lower() not in GAP_MARKS
        )
        numbers = []
        for text in texts:
            value = value_of(text.strip()) if isinstance(text, str) else None
            if value is None or value.kind != "number":
                return False
            numbers.append(value.number)
        return any(number % 1 for number in numbers)

    def is_plain_text(feature: Feature) -> bool:
        facts = training.profile.columns[feature.position]
        return isinstance(facts, LevelFacts) and not facts.has_own_order

    if names := [
        own.name for own in training.features if is_plain_text(own) and holds_fractions(own)
    ]:
        warn(
            f"there are numbers held as text in {listed(names)}, which are read as levels; convert "
            "them, as with pandas.to_numeric"
        )


def _warn_of_levels(training: Training) -> None:
    def has_unused(feature: Feature) -> bool:
        facts = training.profile.columns[feature.position]
        return (
            isinstance(facts, LevelFacts)
            and facts.has_own_order
            and len(feature.levels) < len(facts.levels)
        )

    if training.data.follows_r and (
        unused := [own.name for own in training.features if has_unused(own)]
    ):
        warn(f"unused levels are ignored in {listed(unused)}")
    named = [(own.name, own.levels) for own in training.features if own.levels]
    for name, levels in [*named, (training.data.target_name, tuple(training.classes))]:
        warn_of_look_alikes(name, levels, levels)
