//! Covering rules and trees.

use plainfit_core::covering::{self, GridColumn, Node, Pruning, Rule, Test, TreeOptions, Values};
use pyo3::prelude::*;

use crate::arguments::{Input, Labels, RuleArrays, choose, criterion, rule_arrays};
use crate::binning::Binning;
use crate::runtime::{Runtime, UNBOUNDED, guarded};

#[derive(FromPyObject)]
pub struct Grid<'py> {
    /// Codes, the number of levels, and whether they are ordered bins.
    columns: Vec<(Input<'py, u16>, usize, bool)>,
    labels: Labels<'py>,
    weights: Vec<f64>,
}

impl Grid<'_> {
    fn run<T: Send>(
        &self,
        py: Python,
        runtime: Runtime,
        work: impl FnOnce(&covering::Grid) -> plainfit_core::Result<T> + Send,
    ) -> PyResult<T> {
        let columns = self.columns.iter().map(|&(ref codes, levels, ordered)| {
            Ok(GridColumn { codes: codes.as_slice()?, levels, ordered })
        });
        let (columns, labels, weights) =
            (columns.collect::<PyResult<_>>()?, self.labels.view()?, &self.weights);
        runtime.run(py, UNBOUNDED, |engine| {
            work(&covering::Grid::new(engine, columns, labels, weights)?)
        })
    }
}

#[derive(FromPyObject)]
pub struct Options {
    criterion: String,
    prune: Option<String>,
    min_coverage: usize,
    max_conditions: usize,
    max_rules: usize,
}

fn pruning(name: &str) -> PyResult<Pruning> {
    choose(name, &[("pessimistic", Pruning::Pessimistic), ("chisq", Pruning::ChiSquared)])
}

impl Options {
    fn checked(self, textbook: bool) -> PyResult<covering::Options> {
        let Self { min_coverage, max_conditions, max_rules, .. } = self;
        let (criterion, pruning) =
            (criterion(&self.criterion)?, self.prune.as_deref().map(pruning).transpose()?);
        Ok(covering::Options {
            criterion,
            pruning,
            min_coverage,
            max_conditions,
            max_rules,
            textbook,
        })
    }
}

/// The column, a range of codes, a set of codes that replaces the range, and "missing passes".
type TestTuple = (usize, u32, u32, Option<Vec<u32>>, bool);
/// Depth, test, class and rows of each class.
type NodeTuple = (usize, Option<TestTuple>, usize, Vec<u64>);
/// Class, earlier tests, candidates with p and t, and the choice.
type StepTuple = (usize, Vec<TestTuple>, Vec<(TestTuple, f64, f64)>, TestTuple);
type Learnt<'py> = (Vec<TestTuple>, RuleArrays<'py>);

fn to_tuple(Test { column, values, missing }: Test) -> TestTuple {
    match values {
        Values::Range(low, high) => (column, low, high, None, missing),
        Values::Set(codes) => (column, 1, 0, Some(codes), missing),
    }
}

fn from_tuple((column, low, high, codes, missing): TestTuple) -> Test {
    Test { column, values: codes.map_or(Values::Range(low, high), Values::Set), missing }
}

fn learnt<'py>(py: Python<'py>, rules: &[Rule]) -> Learnt<'py> {
    let (tests, rules) = covering::compact(rules);
    (tests.into_iter().map(to_tuple).collect(), rule_arrays(py, rules))
}

#[pyfunction]
pub fn prism<'py>(
    py: Python<'py>,
    runtime: Runtime,
    grid: Grid,
    options: Options,
    max_trace: usize,
) -> PyResult<(Learnt<'py>, Vec<StepTuple>)> {
    let (options, mut trace) = (options.checked(true)?, Vec::new());
    let rules =
        grid.run(py, runtime, |grid| covering::prism(grid, options, &mut trace, max_trace))?;
    let step = |step: covering::TraceStep| {
        let candidates = step
            .candidates
            .into_iter()
            .map(|(test, hits, rows)| (to_tuple(test), hits, rows))
            .collect();
        (
            step.class,
            step.earlier.into_iter().map(to_tuple).collect(),
            candidates,
            to_tuple(step.chosen),
        )
    };
    Ok((learnt(py, &rules), trace.into_iter().map(step).collect()))
}

#[pyfunction]
pub fn learn_list<'py>(
    py: Python<'py>,
    runtime: Runtime,
    grid: Grid,
    options: Options,
    complexity: f64,
) -> PyResult<Learnt<'py>> {
    let options = options.checked(false)?;
    Ok(learnt(py, &grid.run(py, runtime, |grid| covering::learn_list(grid, options, complexity))?))
}

#[pyfunction]
pub fn grow_tree(
    py: Python,
    runtime: Runtime,
    grid: Grid,
    criterion: &str,
    binning: Binning,
    max_depth: usize,
    min_rows_to_split: u64,
) -> PyResult<Vec<NodeTuple>> {
    let options = TreeOptions {
        criterion: crate::arguments::criterion(criterion)?,
        binning: binning.checked()?,
        max_depth,
        min_rows_to_split,
    };
    let nodes = grid.run(py, runtime, |grid| covering::grow_tree(grid, &options))?;
    Ok(nodes
        .into_iter()
        .map(|Node { depth, test, class, counts }| (depth, test.map(to_tuple), class, counts))
        .collect())
}

/// `prune` names a pruning, with the rows to judge it on.
#[pyfunction]
pub fn leaf_rules<'py>(
    py: Python<'py>,
    runtime: Runtime,
    nodes: Vec<NodeTuple>,
    prune: Option<(String, Grid)>,
) -> PyResult<Learnt<'py>> {
    let nodes: Vec<Node> = nodes
        .into_iter()
        .map(|(depth, test, class, counts)| Node {
            depth,
            test: test.map(from_tuple),
            class,
            counts,
        })
        .collect();
    let rules = match prune {
        Some((name, grid)) => {
            let pruning = pruning(&name)?;
            grid.run(py, runtime, |grid| covering::leaf_rules(&nodes, Some((pruning, grid))))?
        }
        None => guarded(|| covering::leaf_rules(&nodes, None))?,
    };
    Ok(learnt(py, &rules))
}
