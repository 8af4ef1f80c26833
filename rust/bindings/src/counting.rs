//! Summaries, tables of counts, recoding, and OneR on those tables.

use numpy::{Element, IntoPyArray, PyArray1, PyArrayMethods, PyUntypedArray};
use plainfit_core::count::{self, Slotted};
use plainfit_core::oner::{self, Split};
use plainfit_core::summary::{self, Summary};
use pyo3::prelude::*;

use crate::arguments::{
    self, AnyColumn, Array, Input, Labels, fill_new, view_columns, view_numbers, view_slices,
};
use crate::numbers::Numbers;
use crate::runtime::Runtime;

/// The fields of a [`Summary`], in order.
pub type SummaryTuple = (f64, f64, u64, u64, u64, Option<Vec<f64>>);

pub fn from_tuple((low, high, finite, missing, infinite, values): SummaryTuple) -> Summary {
    Summary { low, high, finite, missing, infinite, values }
}

fn to_tuple(Summary { low, high, finite, missing, infinite, values }: Summary) -> SummaryTuple {
    (low, high, finite, missing, infinite, values)
}

#[pyfunction]
pub fn summarise(
    py: Python,
    runtime: Runtime,
    columns: Vec<Bound<Numbers>>,
    labels: Labels,
    max_values: usize,
) -> PyResult<Vec<SummaryTuple>> {
    let (columns, labels) = (view_numbers(&columns), labels.view()?);
    let summaries = runtime.run(py, columns.len() * labels.rows(), |engine| {
        summary::summarise(engine, &columns, labels, max_values)
    })?;
    Ok(summaries.into_iter().map(to_tuple).collect())
}

#[pyfunction]
pub fn merge_summaries(
    first: SummaryTuple,
    second: SummaryTuple,
    max_values: usize,
) -> SummaryTuple {
    let mut merged = from_tuple(first);
    merged.merge(from_tuple(second), max_values);
    to_tuple(merged)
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
) -> PyResult<Vec<Array<'py, u64>>> {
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

#[derive(FromPyObject)]
pub struct SplitOptions {
    criterion: String,
    weights: Vec<f64>,
    prefer_unused: bool,
    ties_by_test: bool,
}

/// The winning feature's rules as first slot, end slot and class; then its test.
type Winner = (Vec<(usize, usize, usize)>, (f64, usize, f64));

/// The features from best to worst, each one's correct rows, and the winner.
#[pyfunction]
pub fn fit_splits(
    py: Python,
    runtime: Runtime,
    tables: Vec<Input<u64>>,
    mergeable: Vec<usize>,
    options: SplitOptions,
) -> PyResult<(Vec<usize>, Vec<u64>, Winner)> {
    let tables = view_slices(&tables)?;
    let scoring = oner::Options {
        criterion: arguments::criterion(&options.criterion)?,
        weights: &options.weights,
        prefer_unused: options.prefer_unused,
    };
    runtime.run(py, tables.iter().map(|table| table.len()).sum(), |engine| {
        let splits = engine.map(tables.iter().zip(mergeable), |(table, mergeable)| {
            Ok(Split::new(table, mergeable, &scoring))
        })?;
        let order = oner::rank(&splits, options.ties_by_test);
        let Split { branches, test, .. } = &splits[order[0]];
        let branches = branches
            .iter()
            .map(|branch| (branch.slots.start, branch.slots.end, branch.class))
            .collect();
        Ok((
            order,
            splits.iter().map(|split| split.correct).collect(),
            (branches, (test.statistic, test.degrees, test.ln_p_value.exp())),
        ))
    })
}
