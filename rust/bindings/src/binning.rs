//! The search for cuts, in memory or through passes that Python runs.

use numpy::IntoPyArray;
use plainfit_core::binning::{self, Cuts, Finding, Method, Probe, Unit};
use plainfit_core::summary::Summary;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Array, Labels, choose, from_bytes, to_bytes, view_numbers};
use crate::counting::{SummaryTuple, from_tuple};
use crate::numbers::Numbers;
use crate::runtime::{Callback, Runtime};

#[derive(FromPyObject)]
pub struct Binning {
    method: String,
    bins: usize,
    min_bucket: f64,
    weights: Vec<f64>,
}

impl Binning {
    pub fn checked(self) -> PyResult<binning::Binning> {
        use Method::*;
        let methods = [
            ("length", Length),
            ("content", Content),
            ("clusters", Clusters),
            ("naive", Naive),
            ("logreg", Logreg),
            ("infogain", InfoGain),
            ("optimal", Optimal),
            ("holte", Holte),
            ("mdlp", Mdlp),
            ("quick_mdlp", QuickMdlp),
            ("thresholds", Thresholds),
        ];
        Ok(binning::Binning {
            method: choose(&self.method, &methods)?,
            bins: self.bins,
            min_bucket: self.min_bucket,
            weights: self.weights,
        })
    }
}

fn describe(summaries: Vec<SummaryTuple>, is_time: Vec<bool>) -> Vec<(Summary, Unit)> {
    summaries
        .into_iter()
        .map(from_tuple)
        .zip(is_time.into_iter().map(|is_time| if is_time { Unit::Time } else { Unit::Number }))
        .collect()
}

type CutsTuple<'py> = (Array<'py, f64>, f64, f64, Option<Vec<f64>>, Option<Array<'py, u64>>);

fn to_tuples(py: Python<'_>, found: Vec<Cuts>) -> Vec<CutsTuple<'_>> {
    found
        .into_iter()
        .map(|Cuts { cuts, low, high, values, counts }| {
            (cuts.into_pyarray(py), low, high, values, counts.map(|table| table.into_pyarray(py)))
        })
        .collect()
}

#[pyfunction]
pub fn find_cuts<'py>(
    py: Python<'py>,
    runtime: Runtime,
    binning: Binning,
    summaries: Vec<SummaryTuple>,
    is_time: Vec<bool>,
    columns: Vec<Bound<Numbers>>,
    labels: Labels,
) -> PyResult<Vec<CutsTuple<'py>>> {
    let (binning, described, columns, labels) =
        (binning.checked()?, describe(summaries, is_time), view_numbers(&columns), labels.view()?);
    let cells = if binning.method == Method::Length {
        binning.bins
    } else {
        labels.rows() * (16 + binning.bins / 4)
    } * columns.len();
    Ok(to_tuples(
        py,
        runtime.run(py, cells, |engine| {
            binning::find_cuts(engine, &binning, &described, &columns, labels)
        })?,
    ))
}

/// `run_pass` takes probes, gives them to [`run_probes`] on every block, and merges the findings.
#[pyfunction]
pub fn find_cuts_by_passes<'py>(
    py: Python<'py>,
    binning: Binning,
    summaries: Vec<SummaryTuple>,
    is_time: Vec<bool>,
    run_pass: Py<PyAny>,
) -> PyResult<Vec<CutsTuple<'py>>> {
    let (binning, described) = (binning.checked()?, describe(summaries, is_time));
    let found = Callback::drive(py, &run_pass, |engine, callback| {
        binning::find_cuts_by_passes(engine, &binning, &described, |probes| {
            callback.call(|run_pass| {
                from_bytes(run_pass.call1((to_bytes(run_pass.py(), probes)?,))?.extract()?)
            })
        })
    })?;
    Ok(to_tuples(py, found))
}

#[pyfunction]
pub fn run_probes<'py>(
    py: Python<'py>,
    runtime: Runtime,
    probes: &[u8],
    columns: Vec<Bound<Numbers>>,
    labels: Labels,
) -> PyResult<Bound<'py, PyBytes>> {
    let (probes, columns, labels): (Vec<(usize, Probe)>, _, _) =
        (from_bytes(probes)?, view_numbers(&columns), labels.view()?);
    to_bytes(
        py,
        &runtime.run(py, probes.len() * labels.rows(), |engine| {
            binning::run_probes(engine, &probes, &columns, labels, true)
        })?,
    )
}

#[pyfunction]
pub fn merge_findings<'py>(
    py: Python<'py>,
    first: &[u8],
    second: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let mut findings: Vec<Finding> = from_bytes(first)?;
    findings
        .iter_mut()
        .zip(from_bytes::<Vec<Finding>>(second)?)
        .for_each(|(finding, more)| finding.merge(more));
    to_bytes(py, &findings)
}
