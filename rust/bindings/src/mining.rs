//! The miners of class association rules.

use numpy::Ix2;
use numpy::PyArray1;
use plainfit_core::mining;
use pyo3::prelude::*;

use crate::arguments::{Input, Labels, view_bitsets};
use crate::conditions::RuleArrays;
use crate::runtime::{Callback, Runtime, UNBOUNDED};

#[derive(FromPyObject)]
pub struct Thresholds {
    min_rows: Vec<u32>,
    min_confidence: f64,
    max_items: usize,
    max_rules: usize,
}

impl From<Thresholds> for mining::Thresholds {
    fn from(Thresholds { min_rows, min_confidence, max_items, max_rules }: Thresholds) -> Self {
        Self { min_rows, min_confidence, max_items, max_rules }
    }
}

#[pyfunction]
pub fn mine<'py>(
    py: Python<'py>,
    runtime: Runtime,
    items: Input<u64, Ix2>,
    columns: Vec<u32>,
    labels: Labels,
    thresholds: Thresholds,
) -> PyResult<RuleArrays<'py>> {
    let (items, labels) = (view_bitsets(&items)?, labels.view()?);
    Ok(RuleArrays::new(
        py,
        runtime.run(py, UNBOUNDED, |engine| {
            mining::mine(engine, items, &columns, labels, &thresholds.into())
        })?,
    ))
}

/// `count` takes the starts and items of candidates, and returns their rows of each class.
#[pyfunction]
pub fn mine_by_passes(
    py: Python<'_>,
    columns: Vec<u32>,
    thresholds: Thresholds,
    count: Py<PyAny>,
) -> PyResult<RuleArrays<'_>> {
    let rules = Callback::drive(py, &count, |engine, callback| {
        mining::mine_by_passes(engine, &columns, &thresholds.into(), |bodies| {
            callback.call(|count| {
                let candidates = (
                    PyArray1::from_slice(count.py(), bodies.starts),
                    PyArray1::from_slice(count.py(), bodies.items),
                );
                Ok(count.call1(candidates)?.extract::<Input<u32>>()?.as_slice()?.to_vec())
            })
        })
    })?;
    Ok(RuleArrays::new(py, rules))
}
