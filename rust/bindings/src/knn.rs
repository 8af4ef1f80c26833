//! The search for variables, and the votes of a fitted model.

use numpy::{IntoPyArray, PyReadwriteArray1};
use plainfit_core::knn::{self, Index, Scored, Scorer, Variable, Votes};
use plainfit_core::{Result, column, engine::Engine};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Array, Input, Labels, from_bytes, to_bytes, view_slices};
use crate::runtime::{Callback, Runtime, UNBOUNDED};

#[derive(FromPyObject)]
pub struct Training<'py> {
    columns: Vec<Input<'py, f64>>,
    categorical: Vec<bool>,
    labels: Labels<'py>,
    worth: Vec<u64>,
}

struct TrainingView<'a> {
    columns: Vec<(&'a [f64], bool)>,
    labels: column::Labels<'a>,
    worth: &'a [u64],
}

impl Training<'_> {
    fn view(&self) -> PyResult<TrainingView<'_>> {
        Ok(TrainingView {
            columns: view_slices(&self.columns)?
                .into_iter()
                .zip(self.categorical.iter().copied())
                .collect(),
            labels: self.labels.view()?,
            worth: &self.worth,
        })
    }
}

impl<'a> TrainingView<'a> {
    fn variables(&self, engine: &Engine) -> Result<Vec<Variable<'a>>> {
        engine.map(&self.columns, |&(values, categorical)| Ok(Variable::new(values, categorical)))
    }
}

#[derive(FromPyObject)]
pub struct Plan {
    ks: Vec<usize>,
    backward: bool,
    max_steps: usize,
    forced: Vec<usize>,
    min_gain: u64,
}

/// Fills each column's gaps in place; returns its median, standard deviation and MAD.
#[pyfunction]
pub fn knn_spreads(
    py: Python,
    runtime: Runtime,
    mut columns: Vec<PyReadwriteArray1<f64>>,
) -> PyResult<Vec<(f64, f64, f64)>> {
    let columns = columns
        .iter_mut()
        .map(|column| column.as_slice_mut())
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let cells = columns.iter().map(|column| 16 * column.len()).sum();
    runtime.run(py, cells, |engine| engine.map(columns, |column| Ok(knn::spreads(column))))
}

/// The chosen columns, and each step's column and errors at each k.
type OutcomeTuple = (Vec<usize>, Vec<(Option<usize>, Vec<u64>)>);
/// Candidates, weights, grades and the most errors allowed.
type Request = (Vec<(usize, Vec<usize>)>, Vec<f64>, Vec<u8>, u64);

/// `remote` is a function that returns [`knn_score_step`] of each request, and how many it takes.
#[pyfunction]
pub fn knn_search(
    py: Python,
    runtime: Runtime,
    training: Training,
    plan: Plan,
    weightings: Vec<Vec<f64>>,
    remote: Option<(Py<PyAny>, usize)>,
) -> PyResult<Vec<OutcomeTuple>> {
    let (training, Plan { ks, backward, max_steps, forced, min_gain }) = (training.view()?, plan);
    let search = |engine: &Engine, remote: Option<knn::Remote>| {
        let scorer = Scorer {
            engine,
            variables: &training.variables(engine)?,
            labels: training.labels,
            worth: training.worth,
            ks: &ks,
        };
        knn::search(
            &scorer,
            &knn::Plan { backward, max_steps, forced, min_gain },
            &weightings,
            remote,
        )
    };
    let outcomes = match &remote {
        None => runtime.run(py, UNBOUNDED, |engine| search(engine, None))?,
        Some((function, shares)) => Callback::drive(py, function, |engine, callback| {
            search(
                engine,
                Some(&|candidates, weights, grades, max_errors| {
                    callback.call(|function| {
                        deal(function, *shares, (candidates, weights, grades, max_errors))
                    })
                }),
            )
        })?,
    };
    Ok(outcomes
        .into_iter()
        .map(|outcome| {
            (
                outcome.chosen,
                outcome.steps.into_iter().map(|step| (step.column, step.errors)).collect(),
            )
        })
        .collect())
}

type RequestView<'a> = (&'a [(usize, Vec<usize>)], &'a [f64], &'a [u8], u64);

/// Deals the candidates out in turn, so that each share starts with a likely winner.
fn deal(
    function: &Bound<PyAny>,
    shares: usize,
    (candidates, weights, grades, max_errors): RequestView,
) -> PyResult<Vec<Scored>> {
    let request = |share: usize| {
        to_bytes(
            function.py(),
            &(
                candidates.iter().skip(share).step_by(shares).collect::<Vec<_>>(),
                weights,
                grades,
                max_errors,
            ),
        )
    };
    let replies: Vec<Bound<PyBytes>> =
        function.call1(((0..shares).map(request).collect::<PyResult<Vec<_>>>()?,))?.extract()?;
    let mut replies = replies
        .iter()
        .map(|reply| Ok(from_bytes::<Vec<Scored>>(reply.as_bytes())?.into_iter()))
        .collect::<PyResult<Vec<_>>>()?;
    Ok((0..candidates.len()).filter_map(|place| replies[place % shares].next()).collect())
}

#[pyfunction]
pub fn knn_score_step<'py>(
    py: Python<'py>,
    runtime: Runtime,
    training: Training,
    ks: Vec<usize>,
    request: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let (training, (candidates, weights, grades, max_errors)) =
        (training.view()?, from_bytes::<Request>(request)?);
    let scored = runtime.run(py, UNBOUNDED, |engine| {
        Scorer {
            engine,
            variables: &training.variables(engine)?,
            labels: training.labels,
            worth: training.worth,
            ks: &ks,
        }
        .score_step(&candidates, &weights, &grades, max_errors)
    })?;
    to_bytes(py, &scored)
}

#[pyclass(frozen, module = "plainfit._core")]
pub struct KnnIndex {
    index: Index,
    rows: usize,
}

/// Winners, votes by row and class, and for each row its voters and their distances.
type VotesTuple<'py> = (Array<'py, u16>, Array<'py, u64>, Vec<Vec<u32>>, Vec<Vec<f64>>);

fn to_tuple(py: Python<'_>, votes: Votes) -> VotesTuple<'_> {
    let (rows, distances) =
        votes.voters.into_iter().map(|voters| voters.into_iter().unzip()).unzip();
    (votes.winners.into_pyarray(py), votes.counts.into_pyarray(py), rows, distances)
}

#[pymethods]
impl KnnIndex {
    #[new]
    fn new(py: Python, runtime: Runtime, training: Training, weights: Vec<f64>) -> PyResult<Self> {
        let training = training.view()?;
        let rows = training.labels.rows();
        Ok(Self {
            rows,
            index: runtime.run(py, 32 * rows, |engine| {
                Index::new(
                    engine,
                    &training.variables(engine)?,
                    &weights,
                    training.labels,
                    training.worth.to_vec(),
                )
            })?,
        })
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        runtime: Runtime,
        columns: Vec<Input<f64>>,
        k: usize,
        max_voters: usize,
    ) -> PyResult<VotesTuple<'py>> {
        let columns = view_slices(&columns)?;
        let cells = columns.iter().map(|column| column.len() * (200 + self.rows / 64)).sum();
        Ok(to_tuple(
            py,
            runtime.run(py, cells, |engine| self.index.predict(engine, &columns, k, max_voters))?,
        ))
    }

    fn leave_one_out<'py>(
        &self,
        py: Python<'py>,
        runtime: Runtime,
        k: usize,
    ) -> PyResult<VotesTuple<'py>> {
        Ok(to_tuple(py, runtime.run(py, UNBOUNDED, |engine| self.index.leave_one_out(engine, k))?))
    }
}
