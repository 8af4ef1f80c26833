//! The search for cuts, in memory or through passes that Python runs.

use numpy::IntoPyArray;
use plainfit_core::binning::{self, Finding, Method, Probe, Unit};
use plainfit_core::summary;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Array, Labels, Scale, choose, from_bytes, to_bytes, view_numbers};
use crate::counting::Summary;
use crate::numbers::Numbers;
use crate::runtime::{Callback, Runtime};

#[derive(FromPyObject)]
pub struct Binning {
    method: String,
    bins: usize,
    min_bucket: f64,
    scale: Scale,
}

fn method(name: &str) -> PyResult<Method> {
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
    choose(name, &methods)
}

impl Binning {
    pub fn checked(self) -> PyResult<binning::Binning> {
        let Self { bins, min_bucket, scale: Scale { unit, weights }, .. } = self;
        Ok(binning::Binning { method: method(&self.method)?, bins, min_bucket, unit, weights })
    }
}

#[pyfunction]
pub fn max_values(method: &str, bins: usize) -> PyResult<usize> {
    Ok(self::method(method)?.max_values(bins))
}

fn describe(summaries: Vec<Summary>, is_time: Vec<bool>) -> Vec<(summary::Summary, Unit)> {
    let unit = |is_time| if is_time { Unit::Time } else { Unit::Number };
    summaries.into_iter().map(Into::into).zip(is_time.into_iter().map(unit)).collect()
}

#[derive(IntoPyObject)]
pub struct Cuts<'py> {
    cuts: Array<'py, f64>,
    low: f64,
    high: f64,
    values: Option<Vec<f64>>,
    counts: Option<Array<'py, u32>>,
}

fn to_python(py: Python<'_>, found: Vec<binning::Cuts>) -> Vec<Cuts<'_>> {
    let convert = |binning::Cuts { cuts, low, high, values, counts }| {
        let counts = counts.map(|table| table.into_pyarray(py));
        Cuts { cuts: cuts.into_pyarray(py), low, high, values, counts }
    };
    found.into_iter().map(convert).collect()
}

#[pyfunction]
pub fn find_cuts<'py>(
    py: Python<'py>,
    runtime: Runtime,
    binning: Binning,
    summaries: Vec<Summary>,
    is_time: Vec<bool>,
    columns: Vec<Bound<Numbers>>,
    labels: Labels,
) -> PyResult<Vec<Cuts<'py>>> {
    let (binning, described, columns, labels) =
        (binning.checked()?, describe(summaries, is_time), view_numbers(&columns), labels.view()?);
    let cells = if binning.method == Method::Length {
        binning.bins
    } else {
        labels.rows() * (16 + binning.bins / 4)
    } * columns.len();
    Ok(to_python(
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
    summaries: Vec<Summary>,
    is_time: Vec<bool>,
    run_pass: Py<PyAny>,
) -> PyResult<Vec<Cuts<'py>>> {
    let (binning, described) = (binning.checked()?, describe(summaries, is_time));
    let found = Callback::drive(py, &run_pass, |engine, callback| {
        binning::find_cuts_by_passes(engine, &binning, &described, |probes| {
            callback.call(|run_pass| {
                from_bytes(run_pass.call1((to_bytes(run_pass.py(), probes)?,))?.extract()?)
            })
        })
    })?;
    Ok(to_python(py, found))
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
