# Rust reads arguments by the names of their attributes, and gives results as dictionaries.
from collections.abc import Callable, Sequence
from typing import TypedDict

from ._binning.grid import Grid
from ._binning.settings import CutRequest
from ._data.columns import Native
from ._data.labels import Labels, Scale
from ._data.profile import Summary
from ._data.sample import Sample
from ._learners.covering import CoveringOptions
from ._learners.lasso import Fold, Problem
from ._learners.mining import Thresholds
from ._learners.neighbours import Points
from ._learners.oner import Slots, SplitOptions
from ._learners.rcar import Folds, ScoreOptions
from ._learners.stepwise import Plan, Remote
from ._learners.tree import TreeOptions
from ._rules.conditions import Condition
from ._rules.evaluate import Bodies, Checks
from ._rules.rule_scores import Votes
from ._rules.tree import Node
from ._runtime import Runtime
from ._types import Array, Foreign

__version__: str

class LimitError(ValueError):
    """A job would pass one of the stated limits."""

def vector_levels() -> list[str]: ...
def vector_level() -> str: ...
def force_vector_level(name: str) -> None: ...

class Numbers:
    @staticmethod
    def from_numpy(array: Array) -> Numbers: ...
    @staticmethod
    def from_arrow(table: Foreign) -> Numbers: ...
    def __len__(self) -> int: ...
    def to_numpy(self, runtime: Runtime) -> Array: ...

class EncodedText(TypedDict):
    codes: Array
    levels: list[Foreign]

class EncodedValues(TypedDict):
    codes: Array
    first_rows: list[int]

def encode_arrow(runtime: Runtime, *, table: Foreign, max_levels: int) -> EncodedText | None: ...
def encode_fixed_width(
    runtime: Runtime, *, data: Array, width: int, max_levels: int
) -> EncodedValues | None: ...

class SummaryFields(TypedDict):
    low: float
    high: float
    finite: int
    missing: int
    infinite: int
    values: list[float] | None

def summarise(
    runtime: Runtime, *, columns: Sequence[Numbers], labels: Labels, max_values: int
) -> list[SummaryFields]: ...
def merge_summaries(*, first: Summary, second: Summary, max_values: int) -> SummaryFields: ...
def count_classes(
    runtime: Runtime, *, columns: Sequence[Native], cuts: Sequence[Array], labels: Labels
) -> list[Array]: ...
def recode(
    runtime: Runtime,
    *,
    columns: Sequence[Native],
    cuts: Sequence[Array],
    lookups: Sequence[Array],
    rows: int,
) -> list[Array]: ...
def skip_incomplete(runtime: Runtime, *, columns: Sequence[Native], labels: Labels) -> Array: ...

class Cuts(TypedDict):
    cuts: Array
    low: float
    high: float
    values: list[float] | None
    counts: Array | None

def max_values(*, method: str, bins: int) -> int: ...
def find_cuts(
    runtime: Runtime,
    *,
    binning: CutRequest,
    summaries: Sequence[Summary],
    is_time: Sequence[bool],
    columns: Sequence[Native],
    labels: Labels,
) -> list[Cuts]: ...
def find_cuts_by_passes(
    *,
    binning: CutRequest,
    summaries: Sequence[Summary],
    is_time: Sequence[bool],
    run_pass: Callable[[bytes], bytes],
) -> list[Cuts]: ...
def run_probes(
    runtime: Runtime, *, probes: bytes, columns: Sequence[Native], labels: Labels
) -> bytes: ...
def merge_findings(first: bytes, second: bytes) -> bytes: ...

class ConditionFields(TypedDict):
    feature: int
    above: float | None
    at_most: float | None
    levels: list[int]
    negated: bool
    missing: bool

class RuleArrays(TypedDict):
    starts: Array
    items: Array
    class_codes: Array
    covered_mass: Array
    correct_mass: Array

class Learnt(TypedDict):
    conditions: list[ConditionFields]
    arrays: RuleArrays

class NodeFields(TypedDict):
    depth: int
    condition: ConditionFields | None
    class_code: int

class Fired(TypedDict):
    groups: Array
    patterns: list[list[int]]

class PatternRows(TypedDict):
    covers: Array
    codes: Array
    masses: Array

class Patterns:
    def merge(self, other: Patterns) -> Patterns: ...
    def rows(self) -> PatternRows | None: ...

def condition_sizes(conditions: Sequence[Condition]) -> list[int]: ...
def single_precision_twin(value: float) -> float | None: ...
def first_fired(checks: Checks, *, bodies: Bodies) -> Array: ...
def class_probabilities(checks: Checks, *, bodies: Bodies, votes: Votes) -> Array: ...
def best_class(checks: Checks, *, bodies: Bodies, votes: Votes) -> Array: ...
def fired_patterns(checks: Checks, *, bodies: Bodies) -> Fired: ...
def count_covered(checks: Checks, *, bodies: Bodies, labels: Labels) -> Array: ...
def count_patterns(
    checks: Checks, *, bodies: Bodies, labels: Labels, capacity: int
) -> Patterns: ...
def pack_conditions(checks: Checks) -> Array: ...
def describe_rules(*, bodies: Bodies, conditions: Sequence[str]) -> list[str]: ...

class Ranked(TypedDict):
    order: list[int]
    correct: list[int]
    groups: list[list[int]]
    class_codes: list[int] | None

class ChiSquared(TypedDict):
    statistic: float
    df: int
    p_value: float

def fit_splits(
    runtime: Runtime,
    *,
    tables: Sequence[Array],
    mergeable: Sequence[int],
    options: SplitOptions,
    scale: Scale,
) -> Ranked: ...
def group_slots(
    runtime: Runtime, *, features: Sequence[Slots], scale: Scale, square_unit: float, max_size: int
) -> Ranked: ...
def chi_squared(*, table: Array, unit: float) -> ChiSquared: ...
def heaviest(masses: Array) -> Array: ...
def mine(
    runtime: Runtime,
    *,
    items: Array,
    columns: Sequence[int],
    labels: Labels,
    thresholds: Thresholds,
) -> RuleArrays: ...
def mine_by_passes(
    *, columns: Sequence[int], thresholds: Thresholds, count: Callable[[Array, Array], Array]
) -> RuleArrays: ...

class Role(TypedDict):
    burden: float
    class_code: int
    sign: int

class Solution(TypedDict):
    penalty: float
    deviance_explained: float
    converged: bool
    intercepts: list[float]
    rules: Array
    class_codes: Array
    weights: Array

class FoldScores(TypedDict):
    errors: list[float]
    losses: list[float]
    converged: list[bool]

def fit_path(
    runtime: Runtime, *, problem: Problem, penalties: Sequence[float] | None
) -> list[Solution]: ...
def cross_validate(
    runtime: Runtime, *, folds: Sequence[Fold], penalties: Sequence[float]
) -> list[FoldScores]: ...

class Candidate(TypedDict):
    condition: ConditionFields
    hits: float
    rows: float

class TraceStep(TypedDict):
    class_code: int
    earlier: list[ConditionFields]
    candidates: list[Candidate]
    chosen: int

class Traced(TypedDict):
    learnt: Learnt
    trace: list[TraceStep]

def prism(
    runtime: Runtime, *, grid: Grid, options: CoveringOptions, min_mass: float, max_trace: int
) -> Traced: ...
def grow_tree(
    runtime: Runtime,
    *,
    grid: Grid,
    criterion: str,
    binning: CutRequest,
    max_depth: int,
    min_mass_to_split: int,
) -> list[NodeFields]: ...
def leaf_rules(nodes: Sequence[Node]) -> Learnt: ...
def pruned_leaf_rules(
    runtime: Runtime, *, nodes: Sequence[Node], grid: Grid, prune: str
) -> Learnt: ...

class Drawn(TypedDict):
    rows: Array
    hits: Array
    values: Array

class RankedNodes(TypedDict):
    nodes: list[NodeFields]
    ranks: list[int]

class Searched(TypedDict):
    learnt: Learnt
    roles: list[Role]
    penalties: list[float]
    fold_sizes: list[float]
    fold_scores: list[FoldScores]

class Scanned(TypedDict):
    condition: ConditionFields
    gain: float

def draw_rows(
    runtime: Runtime,
    *,
    columns: Sequence[Native],
    labels: Labels,
    steps: Sequence[float],
    before: Sequence[int],
    seed: int,
) -> Drawn: ...
def learn_list(
    runtime: Runtime,
    *,
    sample: Sample,
    options: CoveringOptions,
    max_size: int,
    min_share: float,
    complexity: float,
) -> Learnt: ...
def learn_tree(runtime: Runtime, *, sample: Sample, options: TreeOptions) -> RankedNodes: ...
def learn_scores(
    runtime: Runtime, *, sample: Sample, options: ScoreOptions, folds: Folds
) -> Searched: ...
def shrunk_shares(*, counts: Array, parents: Sequence[int], were_picked: bool) -> Array: ...
def best_single_conditions(
    runtime: Runtime, *, sample: Sample, by_residuals: bool
) -> list[Scanned]: ...

class Spread(TypedDict):
    median: float
    deviation: float
    median_deviation: float

class Outcome(TypedDict):
    chosen: list[int]
    moves: list[int | None]
    errors: list[list[int]]

class Ballots(TypedDict):
    winners: Array
    votes: Array
    voters: list[list[int]]
    distances: list[list[float]]

def knn_spreads(runtime: Runtime, *, columns: Sequence[Array]) -> list[Spread]: ...
def knn_search(
    runtime: Runtime,
    *,
    points: Points,
    plan: Plan,
    weightings: Sequence[Sequence[float]],
    remote: Remote | None,
) -> list[Outcome]: ...
def knn_answer(runtime: Runtime, *, points: Points, ks: Sequence[int], request: bytes) -> bytes: ...

class KnnIndex:
    def __new__(cls, runtime: Runtime, *, points: Points, weights: Sequence[float]) -> KnnIndex: ...
    def predict(
        self, runtime: Runtime, *, columns: Sequence[Array], k: int, max_voters: int
    ) -> Ballots: ...
    def leave_one_out(self, runtime: Runtime, *, k: int) -> Ballots: ...
