//! Samples, and the default learners that search them.

use numpy::{IntoPyArray, Ix2};
use plainfit_core::binning::Unit;
use plainfit_core::engine::Engine;
use plainfit_core::search::{self, Kind, ListOptions};
use plainfit_core::{Result, sampling};
use pyo3::prelude::*;

use crate::arguments::{AnyColumn, Array, Input, Labels, criterion, fill_new, view_columns};
use crate::conditions::{Condition, Learnt, Node, converted};
use crate::covering::{CoveringOptions, pruning};
use crate::lasso::{FoldScores, Role};
use crate::runtime::{Runtime, UNBOUNDED};

#[derive(IntoPyObject)]
pub struct Drawn<'py> {
    rows: Array<'py, u32>,
    hits: Array<'py, u32>,
    /// The rows' values, one column after another.
    values: Array<'py, f64>,
}

#[pyfunction]
pub fn draw_rows<'py>(
    py: Python<'py>,
    runtime: Runtime,
    columns: Vec<AnyColumn>,
    labels: Labels,
    steps: Vec<f64>,
    before: Vec<u64>,
    seed: u64,
) -> PyResult<Drawn<'py>> {
    let (columns, labels) = (view_columns(&columns)?, labels.view()?);
    let drawn = runtime.run(py, 0, |_| Ok(sampling::draw(labels, &steps, &before, seed)))?;
    let cells = columns.len() * drawn.rows.len();
    let values = fill_new(py, cells, |out| {
        runtime.run(py, cells, |engine| sampling::gather(engine, &columns, &drawn.rows, out))
    })?;
    Ok(Drawn { rows: drawn.rows.into_pyarray(py), hits: drawn.hits.into_pyarray(py), values })
}

#[derive(FromPyObject)]
struct SampleColumn {
    /// `None` for numbers.
    levels: Option<usize>,
    is_time: bool,
    is_ordered: bool,
    trend: i8,
}

#[derive(FromPyObject)]
pub struct Sample<'py> {
    columns: Vec<SampleColumn>,
    /// By column, then row.
    values: Input<'py, f64, Ix2>,
    codes: Input<'py, u16>,
    classes: usize,
    masses: Input<'py, f64>,
    copies: Input<'py, u32>,
    seed: u64,
}

impl Sample<'_> {
    fn run<T: Send>(
        &self,
        py: Python,
        runtime: Runtime,
        work: impl FnOnce(&Engine, &search::Sample) -> Result<T> + Send,
    ) -> PyResult<T> {
        let values = self.values.as_slice()?.chunks(self.values.shape()[1].max(1));
        let columns = self.columns.iter().zip(values).map(|(column, values)| {
            let kind = match column.levels {
                Some(count) => Kind::Levels { count, is_ordered: column.is_ordered },
                None => Kind::Number(if column.is_time { Unit::Time } else { Unit::Number }),
            };
            search::SampleColumn { values, kind, trend: column.trend }
        });
        let sample = search::Sample {
            columns: columns.collect(),
            classes: self.codes.as_slice()?,
            class_count: self.classes,
            masses: self.masses.as_slice()?,
            copies: self.copies.as_slice()?,
            seed: self.seed,
        };
        runtime.run(py, UNBOUNDED, |engine| work(engine, &sample))
    }
}

#[pyfunction]
pub fn learn_list<'py>(
    py: Python<'py>,
    runtime: Runtime,
    sample: Sample,
    options: CoveringOptions,
    max_size: usize,
    min_share: f64,
    complexity: f64,
) -> PyResult<Learnt<'py>> {
    let options = ListOptions {
        max_size,
        max_rules: options.max_rules,
        max_conditions: options.max_conditions,
        min_share,
        complexity,
        criterion: criterion(&options.criterion)?,
        pruning: options.prune.as_deref().map(pruning).transpose()?,
    };
    let rules =
        sample.run(py, runtime, |engine, sample| search::learn_list(engine, sample, &options))?;
    Ok(Learnt::new(py, &rules))
}

#[derive(FromPyObject)]
pub struct TreeOptions {
    max_size: usize,
    max_depth: Option<usize>,
    min_to_split: f64,
    min_in_leaf: f64,
    is_nested: bool,
}

#[derive(IntoPyObject)]
pub struct RankedNodes {
    nodes: Vec<Node>,
    ranks: Vec<usize>,
}

#[pyfunction]
pub fn learn_tree(
    py: Python,
    runtime: Runtime,
    sample: Sample,
    options: TreeOptions,
) -> PyResult<RankedNodes> {
    let TreeOptions { max_size, max_depth, min_to_split, min_in_leaf, is_nested } = options;
    let max_depth = max_depth.unwrap_or(usize::MAX);
    let options = search::TreeOptions { max_size, max_depth, min_to_split, min_in_leaf, is_nested };
    let (ranked, _) =
        sample.run(py, runtime, |engine, sample| search::learn_tree(engine, sample, options))?;
    let (nodes, ranks) = ranked.into_iter().map(|own| (Node::from(own.node), own.rank)).unzip();
    Ok(RankedNodes { nodes, ranks })
}

#[derive(FromPyObject)]
pub struct ScoreOptions {
    max_size: usize,
    max_rules: usize,
    max_conditions: usize,
    min_confidence: f64,
    gaps: bool,
}

#[derive(FromPyObject)]
pub struct Folds {
    folds: usize,
    tried: usize,
    serves_all: bool,
    weights: Vec<f64>,
}

#[derive(IntoPyObject)]
pub struct Searched<'py> {
    learnt: Learnt<'py>,
    roles: Vec<Role>,
    penalties: Vec<f64>,
    fold_sizes: Vec<f64>,
    fold_scores: Vec<FoldScores>,
}

#[pyfunction]
pub fn learn_scores<'py>(
    py: Python<'py>,
    runtime: Runtime,
    sample: Sample,
    options: ScoreOptions,
    folds: Folds,
) -> PyResult<Searched<'py>> {
    let ScoreOptions { max_size, max_rules, max_conditions, min_confidence, gaps } = options;
    let options =
        search::ScoreOptions { max_size, max_rules, max_conditions, min_confidence, gaps };
    let Folds { folds: count, tried, serves_all, weights } = folds;
    let folds = search::Folds { count, tried, serves_all, weights };
    let found = sample.run(py, runtime, |engine, sample| {
        search::learn_scores(engine, sample, &options, &folds)
    })?;
    let (fold_sizes, fold_scores) = found.held_out.into_iter().unzip();
    Ok(Searched {
        learnt: Learnt::new(py, &found.rules),
        roles: converted(found.roles),
        penalties: found.penalties,
        fold_sizes,
        fold_scores: converted(fold_scores),
    })
}

#[derive(IntoPyObject)]
pub struct Scanned {
    condition: Condition,
    gain: f64,
}

#[pyfunction]
pub fn best_single_conditions(
    py: Python,
    runtime: Runtime,
    sample: Sample,
    by_residuals: bool,
) -> PyResult<Vec<Scanned>> {
    let best = sample.run(py, runtime, |engine, sample| {
        search::best_single_conditions(engine, sample, by_residuals)
    })?;
    Ok(best
        .into_iter()
        .map(|(condition, gain)| Scanned { condition: condition.into(), gain })
        .collect())
}

/// `counts` are by node, then class; and so is the result.
#[pyfunction]
pub fn shrunk_shares<'py>(
    py: Python<'py>,
    counts: Input<f64, Ix2>,
    parents: Vec<usize>,
    were_picked: bool,
) -> PyResult<Array<'py, f64>> {
    let nodes: Vec<&[f64]> = counts.as_slice()?.chunks(counts.shape()[1]).collect();
    Ok(search::shrunk_shares(&nodes, &parents, were_picked).concat().into_pyarray(py))
}
