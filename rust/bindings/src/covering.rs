//! The textbook learners, and trees as rules.

use plainfit_core::covering::{self, Pruning, TreeOptions};
use plainfit_core::rules;
use pyo3::prelude::*;

use crate::arguments::{Input, Labels, Scale, choose, criterion};
use crate::binning::Binning;
use crate::conditions::{Condition, Learnt, Node, converted};
use crate::runtime::{Runtime, UNBOUNDED, guarded};

#[derive(FromPyObject)]
struct GridColumn<'py> {
    codes: Input<'py, u16>,
    levels: usize,
    cuts: Option<Input<'py, f64>>,
}

#[derive(FromPyObject)]
pub struct Grid<'py> {
    columns: Vec<GridColumn<'py>>,
    labels: Labels<'py>,
    scale: Scale,
}

impl Grid<'_> {
    fn run<T: Send>(
        &self,
        py: Python,
        runtime: Runtime,
        work: impl FnOnce(&covering::Grid) -> plainfit_core::Result<T> + Send,
    ) -> PyResult<T> {
        let columns = self.columns.iter().map(|column| {
            let cuts = column.cuts.as_ref().map(Input::as_slice).transpose()?;
            Ok(covering::GridColumn {
                codes: column.codes.as_slice()?,
                levels: column.levels,
                cuts,
            })
        });
        let (columns, labels) = (columns.collect::<PyResult<_>>()?, self.labels.view()?);
        let Scale { unit, weights } = &self.scale;
        runtime.run(py, UNBOUNDED, |engine| {
            work(&covering::Grid::new(engine, columns, labels, *unit, weights)?)
        })
    }
}

#[derive(FromPyObject)]
pub struct CoveringOptions {
    pub criterion: String,
    pub prune: Option<String>,
    pub max_conditions: usize,
    pub max_rules: usize,
}

pub fn pruning(name: &str) -> PyResult<Pruning> {
    choose(name, &[("pessimistic", Pruning::Pessimistic), ("chisq", Pruning::ChiSquared)])
}

#[derive(IntoPyObject)]
struct Candidate {
    condition: Condition,
    hits: f64,
    rows: f64,
}

#[derive(IntoPyObject)]
struct TraceStep {
    class_code: usize,
    earlier: Vec<Condition>,
    candidates: Vec<Candidate>,
    chosen: usize,
}

impl From<covering::TraceStep> for TraceStep {
    fn from(
        covering::TraceStep { class, earlier, candidates, chosen }: covering::TraceStep,
    ) -> Self {
        let candidate = |(condition, tally): (rules::Condition, covering::Tally)| Candidate {
            condition: condition.into(),
            hits: tally.hits,
            rows: tally.mass,
        };
        let candidates = candidates.into_iter().map(candidate).collect();
        Self { class_code: class, earlier: converted(earlier), candidates, chosen }
    }
}

#[derive(IntoPyObject)]
pub struct Traced<'py> {
    learnt: Learnt<'py>,
    trace: Vec<TraceStep>,
}

#[pyfunction]
pub fn prism<'py>(
    py: Python<'py>,
    runtime: Runtime,
    grid: Grid,
    options: CoveringOptions,
    min_mass: f64,
    max_trace: usize,
) -> PyResult<Traced<'py>> {
    let options = covering::Options {
        criterion: criterion(&options.criterion)?,
        pruning: options.prune.as_deref().map(pruning).transpose()?,
        min_coverage: min_mass,
        max_conditions: options.max_conditions,
        max_rules: options.max_rules,
    };
    let mut trace = Vec::new();
    let rules =
        grid.run(py, runtime, |grid| covering::prism(grid, options, &mut trace, max_trace))?;
    Ok(Traced { learnt: Learnt::new(py, &rules), trace: converted(trace) })
}

#[pyfunction]
pub fn grow_tree(
    py: Python,
    runtime: Runtime,
    grid: Grid,
    criterion: &str,
    binning: Binning,
    max_depth: usize,
    min_mass_to_split: u32,
) -> PyResult<Vec<Node>> {
    let options = TreeOptions {
        criterion: crate::arguments::criterion(criterion)?,
        binning: binning.checked()?,
        max_depth,
        min_mass_to_split,
    };
    Ok(converted(grid.run(py, runtime, |grid| covering::grow_tree(grid, &options))?))
}

#[pyfunction]
pub fn leaf_rules(py: Python<'_>, nodes: Vec<Node>) -> PyResult<Learnt<'_>> {
    Ok(Learnt::new(py, &guarded(|| Ok(rules::leaf_rules(&converted(nodes))))?))
}

#[pyfunction]
pub fn pruned_leaf_rules<'py>(
    py: Python<'py>,
    runtime: Runtime,
    nodes: Vec<Node>,
    grid: Grid,
    prune: &str,
) -> PyResult<Learnt<'py>> {
    let (pruning, nodes) = (pruning(prune)?, converted(nodes));
    let prune =
        |grid: &covering::Grid| covering::prune_rules(grid, pruning, rules::leaf_rules(&nodes));
    Ok(Learnt::new(py, &grid.run(py, runtime, prune)?))
}
