//! The search for variables, and the votes of a fitted model.

use numpy::{IntoPyArray, PyReadwriteArray1};
use plainfit_core::engine::{Engine, ensure_memory};
use plainfit_core::knn::{self, Index, Request, Scored, Scorer, Variable, Votes};
use plainfit_core::{Result, column};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{Array, Input, Labels, from_bytes, to_bytes, view_slices};
use crate::runtime::{Callback, Runtime, UNBOUNDED};

#[derive(FromPyObject)]
pub struct Points<'py> {
    columns: Vec<Input<'py, f64>>,
    categorical: Vec<bool>,
    labels: Labels<'py>,
    worth: Vec<u64>,
}

struct PointsView<'a> {
    columns: Vec<(&'a [f64], bool)>,
    labels: column::Labels<'a>,
    worth: &'a [u64],
}

impl Points<'_> {
    fn view(&self) -> PyResult<PointsView<'_>> {
        Ok(PointsView {
            columns: view_slices(&self.columns)?
                .into_iter()
                .zip(self.categorical.iter().copied())
                .collect(),
            labels: self.labels.view()?,
            worth: &self.worth,
        })
    }
}

impl<'a> PointsView<'a> {
    fn variables(&self, engine: &Engine) -> Result<Vec<Variable<'a>>> {
        // A rank for each value, and for each thread the points of a few columns.
        let cells = self.columns.len() * self.labels.rows();
        ensure_memory(
            "the search for neighbours",
            4 * cells + 100 * engine.threads() * self.labels.rows(),
        )?;
        engine.map(&self.columns, |&(values, categorical)| Ok(Variable::new(values, categorical)))
    }

    fn with_scorer<T>(
        &self,
        engine: &Engine,
        ks: &[usize],
        work: impl FnOnce(&Scorer) -> Result<T>,
    ) -> Result<T> {
        let variables = &self.variables(engine)?;
        work(&Scorer { engine, variables, labels: self.labels, worth: self.worth, ks })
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

#[derive(IntoPyObject)]
pub struct Spread {
    median: f64,
    deviation: f64,
    median_deviation: f64,
}

/// Also fills each column's gaps with its median, in place.
#[pyfunction]
pub fn knn_spreads(
    py: Python,
    runtime: Runtime,
    mut columns: Vec<PyReadwriteArray1<f64>>,
) -> PyResult<Vec<Spread>> {
    let columns = columns.iter_mut().map(|column| column.as_slice_mut());
    let columns = columns.collect::<std::result::Result<Vec<_>, _>>()?;
    let cells = columns.iter().map(|column| 16 * column.len()).sum();
    let spread = |column| {
        let (median, deviation, median_deviation) = knn::spreads(column);
        Ok(Spread { median, deviation, median_deviation })
    };
    runtime.run(py, cells, |engine| engine.map(columns, spread))
}

#[derive(IntoPyObject)]
pub struct Outcome {
    chosen: Vec<usize>,
    /// For each step: the column that it moved, and the errors at each k.
    moves: Vec<Option<usize>>,
    errors: Vec<Vec<u64>>,
}

/// `answer` returns [`knn_answer`] of each request, and takes as many at once as `shares`.
#[derive(FromPyObject)]
pub struct Remote {
    answer: Py<PyAny>,
    shares: usize,
}

#[pyfunction]
pub fn knn_search(
    py: Python,
    runtime: Runtime,
    points: Points,
    plan: Plan,
    weightings: Vec<Vec<f64>>,
    remote: Option<Remote>,
) -> PyResult<Vec<Outcome>> {
    let (points, Plan { ks, backward, max_steps, forced, min_gain }) = (points.view()?, plan);
    let plan = knn::Plan { backward, max_steps, forced, min_gain };
    let search = |engine: &Engine, remote: Option<knn::Remote>| {
        points.with_scorer(engine, &ks, |scorer| knn::search(scorer, &plan, &weightings, remote))
    };
    let outcomes = match &remote {
        None => runtime.run(py, UNBOUNDED, |engine| search(engine, None))?,
        Some(Remote { answer, shares }) => Callback::drive(py, answer, |engine, callback| {
            let send = |requests: &[Request]| callback.call(|answer| exchange(answer, requests));
            search(engine, Some(&|request| knn::deal(request, *shares, send)))
        })?,
    };
    let convert = |knn::Outcome { chosen, steps }| {
        let (moves, errors) = steps.into_iter().map(|step| (step.column, step.errors)).unzip();
        Outcome { chosen, moves, errors }
    };
    Ok(outcomes.into_iter().map(convert).collect())
}

fn exchange(answer: &Bound<PyAny>, requests: &[Request]) -> PyResult<Vec<Vec<Scored>>> {
    let requests = requests.iter().map(|request| to_bytes(answer.py(), request));
    let replies: Vec<Bound<PyBytes>> =
        answer.call1((requests.collect::<PyResult<Vec<_>>>()?,))?.extract()?;
    replies.iter().map(|reply| from_bytes(reply.as_bytes())).collect()
}

#[pyfunction]
pub fn knn_answer<'py>(
    py: Python<'py>,
    runtime: Runtime,
    points: Points,
    ks: Vec<usize>,
    request: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let (points, request) = (points.view()?, from_bytes::<Request>(request)?);
    let answer = |engine: &Engine| points.with_scorer(engine, &ks, |scorer| request.answer(scorer));
    to_bytes(py, &runtime.run(py, UNBOUNDED, answer)?)
}

#[pyclass(frozen, module = "plainfit._core")]
pub struct KnnIndex {
    index: Index,
    rows: usize,
}

#[derive(IntoPyObject)]
pub struct Ballots<'py> {
    winners: Array<'py, u16>,
    /// By row, then class.
    votes: Array<'py, u64>,
    voters: Vec<Vec<u32>>,
    distances: Vec<Vec<f64>>,
}

fn to_python(py: Python<'_>, votes: Votes) -> Ballots<'_> {
    let (voters, distances) =
        votes.voters.into_iter().map(|voters| voters.into_iter().unzip()).unzip();
    Ballots {
        winners: votes.winners.into_pyarray(py),
        votes: votes.counts.into_pyarray(py),
        voters,
        distances,
    }
}

#[pymethods]
impl KnnIndex {
    #[new]
    fn new(py: Python, runtime: Runtime, points: Points, weights: Vec<f64>) -> PyResult<Self> {
        let points = points.view()?;
        let rows = points.labels.rows();
        Ok(Self {
            rows,
            index: runtime.run(py, 32 * rows, |engine| {
                Index::new(
                    engine,
                    &points.variables(engine)?,
                    &weights,
                    points.labels,
                    points.worth.to_vec(),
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
    ) -> PyResult<Ballots<'py>> {
        let columns = view_slices(&columns)?;
        let cells = columns.iter().map(|column| column.len() * (200 + self.rows / 64)).sum();
        Ok(to_python(
            py,
            runtime.run(py, cells, |engine| self.index.predict(engine, &columns, k, max_voters))?,
        ))
    }

    fn leave_one_out<'py>(
        &self,
        py: Python<'py>,
        runtime: Runtime,
        k: usize,
    ) -> PyResult<Ballots<'py>> {
        Ok(to_python(py, runtime.run(py, UNBOUNDED, |engine| self.index.leave_one_out(engine, k))?))
    }
}
