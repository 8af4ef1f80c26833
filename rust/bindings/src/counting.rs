//! Summaries, tables of counts, and recoding.

use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyUntypedArray};
use plainfit_core::count::{self, Slotted};
use plainfit_core::summary;
use pyo3::prelude::*;

use crate::arguments::{
    AnyColumn, Array, Input, Labels, fill_new, view_columns, view_numbers, view_slices,
};
use crate::numbers::Numbers;
use crate::runtime::Runtime;

#[derive(FromPyObject, IntoPyObject)]
pub struct Summary {
    low: f64,
    high: f64,
    finite: u64,
    missing: u64,
    infinite: u64,
    values: Option<Vec<f64>>,
}

impl From<Summary> for summary::Summary {
    fn from(Summary { low, high, finite, missing, infinite, values }: Summary) -> Self {
        Self { low, high, finite, missing, infinite, values }
    }
}

impl From<summary::Summary> for Summary {
    fn from(
        summary::Summary { low, high, finite, missing, infinite, values }: summary::Summary,
    ) -> Self {
        Self { low, high, finite, missing, infinite, values }
    }
}

#[pyfunction]
pub fn summarise(
    py: Python,
    runtime: Runtime,
    columns: Vec<Bound<Numbers>>,
    labels: Labels,
    max_values: usize,
) -> PyResult<Vec<Summary>> {
    let (columns, labels) = (view_numbers(&columns), labels.view()?);
    let summaries = runtime.run(py, columns.len() * labels.rows(), |engine| {
        summary::summarise(engine, &columns, labels, max_values)
    })?;
    Ok(summaries.into_iter().map(Summary::from).collect())
}

#[pyfunction]
pub fn merge_summaries(first: Summary, second: Summary, max_values: usize) -> Summary {
    let mut merged = summary::Summary::from(first);
    merged.merge(second.into(), max_values);
    merged.into()
}

fn slotted<'a>(columns: &'a [AnyColumn], cuts: &[Input<f64>]) -> PyResult<Vec<Slotted<'a>>> {
    Ok(view_columns(columns)?
        .into_iter()
        .zip(view_slices(cuts)?)
        .map(|(column, cuts)| Slotted::new(column, cuts.to_vec()))
        .collect())
}

#[pyfunction]
pub fn count_classes<'py>(
    py: Python<'py>,
    runtime: Runtime,
    columns: Vec<AnyColumn>,
    cuts: Vec<Input<f64>>,
    labels: Labels,
) -> PyResult<Vec<Array<'py, u32>>> {
    let (columns, labels) = (slotted(&columns, &cuts)?, labels.view()?);
    let tables = runtime.run(py, columns.len() * labels.rows(), |engine| {
        count::count_classes(engine, &columns, labels)
    })?;
    Ok(tables.into_iter().map(|table| table.into_pyarray(py)).collect())
}

fn recode_as<'py, T: Element + Copy>(
    py: Python<'py>,
    runtime: Runtime,
    columns: &[Slotted],
    lookups: &[Bound<'py, PyUntypedArray>],
    rows: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let lookups: Vec<Input<T>> =
        lookups.iter().map(|lookup| lookup.extract()).collect::<PyResult<_>>()?;
    let lookups = view_slices(&lookups)?;
    let arrays: Vec<Array<T>> =
        columns.iter().map(|_| fill_new(py, rows, |_| Ok(()))).collect::<PyResult<_>>()?;
    let mut writers: Vec<_> = arrays.iter().map(|array| array.readwrite()).collect();
    let mut outputs =
        writers.iter_mut().map(|writer| writer.as_slice_mut()).collect::<Result<Vec<_>, _>>()?;
    runtime.run(py, columns.len() * rows, |engine| {
        count::recode(engine, columns, &lookups, &mut outputs)
    })?;
    Ok(arrays.iter().map(|array| array.clone().into_any()).collect())
}

/// For each column, the entry of its lookup for each row's slot. Lookups share one type.
#[pyfunction]
pub fn recode<'py>(
    py: Python<'py>,
    runtime: Runtime,
    columns: Vec<AnyColumn>,
    cuts: Vec<Input<f64>>,
    lookups: Vec<Bound<'py, PyUntypedArray>>,
    rows: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let columns = slotted(&columns, &cuts)?;
    match lookups.first() {
        Some(first) if first.is_instance_of::<PyArray1<i8>>() => {
            recode_as::<i8>(py, runtime, &columns, &lookups, rows)
        }
        Some(first) if first.is_instance_of::<PyArray1<u16>>() => {
            recode_as::<u16>(py, runtime, &columns, &lookups, rows)
        }
        _ => recode_as::<i32>(py, runtime, &columns, &lookups, rows),
    }
}

/// The labels, with the rows that lack a value in any column taken out of the fit.
#[pyfunction]
pub fn skip_incomplete<'py>(
    py: Python<'py>,
    runtime: Runtime,
    columns: Vec<AnyColumn>,
    labels: Labels,
) -> PyResult<Array<'py, u16>> {
    let (columns, labels) = (view_columns(&columns)?, labels.view()?);
    fill_new(py, labels.rows(), |out| {
        out.copy_from_slice(labels.codes);
        runtime.run(py, columns.len() * labels.rows(), |engine| {
            count::skip_incomplete(engine, &columns, out, labels.classes as u16)
        })
    })
}
