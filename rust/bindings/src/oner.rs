//! OneR on tables of counts.

use numpy::{IntoPyArray, Ix2};
use plainfit_core::oner::{self, Split};
use plainfit_core::search::{self, GroupOptions};
use pyo3::prelude::*;

use crate::arguments::{self, Array, Input, Scale, view_slices};
use crate::runtime::Runtime;

#[derive(FromPyObject)]
pub struct SplitOptions {
    criterion: String,
    prefer_unused: bool,
    ties_by_test: bool,
}

#[derive(IntoPyObject)]
pub struct Ranked {
    /// The features from best to worst, and the mass that each gets right.
    order: Vec<usize>,
    correct: Vec<u32>,
    /// The slots of each of the best feature's rules.
    groups: Vec<Vec<u32>>,
    /// The class of each of those, if the learner decides that.
    class_codes: Option<Vec<usize>>,
}

#[pyfunction]
pub fn fit_splits(
    py: Python,
    runtime: Runtime,
    tables: Vec<Input<u32, Ix2>>,
    mergeable: Vec<usize>,
    options: SplitOptions,
    scale: Scale,
) -> PyResult<Ranked> {
    let tables = view_slices(&tables)?;
    let scoring = oner::Options {
        criterion: arguments::criterion(&options.criterion)?,
        unit: scale.unit,
        weights: &scale.weights,
        prefer_unused: options.prefer_unused,
    };
    runtime.run(py, tables.iter().map(|table| table.len()).sum(), |engine| {
        let splits = engine.map(tables.iter().zip(mergeable), |(table, mergeable)| {
            Ok(Split::new(table, mergeable, &scoring))
        })?;
        let order = oner::rank(&splits, options.ties_by_test);
        let branches = &splits[order[0]].branches;
        Ok(Ranked {
            groups: branches
                .iter()
                .map(|branch| branch.slots.clone().map(|slot| slot as u32).collect())
                .collect(),
            class_codes: Some(branches.iter().map(|branch| branch.class).collect()),
            correct: splits.iter().map(|split| split.correct).collect(),
            order,
        })
    })
}

#[derive(FromPyObject)]
pub struct Slots<'py> {
    masses: Input<'py, u32, Ix2>,
    squares: Option<Input<'py, u32, Ix2>>,
    are_bins: bool,
    are_ordered: bool,
}

#[pyfunction]
pub fn group_slots(
    py: Python,
    runtime: Runtime,
    features: Vec<Slots>,
    scale: Scale,
    square_unit: f64,
    max_size: usize,
) -> PyResult<Ranked> {
    let features = features.iter().map(|own| {
        let (masses, squares) =
            (own.masses.as_slice()?, own.squares.as_ref().map(Input::as_slice).transpose()?);
        Ok(search::Slots { masses, squares, are_bins: own.are_bins, are_ordered: own.are_ordered })
    });
    let features = features.collect::<PyResult<Vec<_>>>()?;
    let class_weights: Vec<f64> = scale.weights.iter().map(|weight| weight / scale.unit).collect();
    let options =
        GroupOptions { max_size, unit: scale.unit, square_unit, class_weights: &class_weights };
    let cells = features.iter().map(|own| 32 * own.masses.len()).sum();
    let (mut groupings, order) =
        runtime.run(py, cells, |engine| search::group_slots(engine, &features, &options))?;
    let groups = std::mem::take(&mut groupings[order[0]].groups);
    Ok(Ranked {
        order,
        correct: groupings.iter().map(|own| own.correct).collect(),
        groups,
        class_codes: None,
    })
}

#[derive(IntoPyObject)]
pub struct ChiSquared {
    statistic: f64,
    df: usize,
    p_value: f64,
}

/// Pearson's test of a table of masses, by level and class.
#[pyfunction]
pub fn chi_squared(table: Input<u32, Ix2>, unit: f64) -> PyResult<ChiSquared> {
    let rows: Vec<&[u32]> = table.as_slice()?.chunks(table.shape()[1]).collect();
    let test = oner::ChiSquared::new(&rows, &vec![unit; table.shape()[1]]);
    Ok(ChiSquared { statistic: test.statistic, df: test.degrees, p_value: test.ln_p_value.exp() })
}

/// For each row of masses by class, the first class of the greatest weight.
#[pyfunction]
pub fn heaviest<'py>(py: Python<'py>, masses: Input<f64, Ix2>) -> PyResult<Array<'py, u32>> {
    let first = |row: &[f64]| oner::heaviest(row.iter().copied()).next().unwrap_or(0) as u32;
    Ok(masses.as_slice()?.chunks(masses.shape()[1]).map(first).collect::<Vec<_>>().into_pyarray(py))
}
