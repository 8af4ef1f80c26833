//! The evaluator of rules.

use numpy::IntoPyArray;
use plainfit_core::rules::{Ballot, Condition, Evaluator, Scores, best_classes, probabilities};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{AnyColumn, Array, Bodies, Labels, fill_new, view_columns};
use crate::runtime::{Runtime, guarded};

/// Conditions with the columns that they test.
#[derive(FromPyObject)]
pub struct Checks<'py> {
    runtime: Runtime,
    columns: Vec<AnyColumn<'py>>,
    /// The fields of each [`Condition`], in order.
    conditions: Vec<(usize, f64, f64, Vec<u32>, bool)>,
    rows: usize,
}

impl Checks<'_> {
    fn run<T: Send>(
        self,
        py: Python,
        rules: usize,
        work: impl FnOnce(Evaluator) -> plainfit_core::Result<T> + Send,
    ) -> PyResult<T> {
        let condition = |(column, at_least, at_most, codes, missing)| Condition {
            column,
            at_least,
            at_most,
            codes,
            missing,
        };
        let conditions: Vec<_> = self.conditions.into_iter().map(condition).collect();
        let (columns, rows) = (view_columns(&self.columns)?, self.rows);
        self.runtime.run(py, rows * (columns.len() + (conditions.len() + rules) / 8), |engine| {
            work(Evaluator::new(engine, &columns, &conditions, rows))
        })
    }
}

/// What each rule adds to one class's score, and where the scores start.
#[derive(FromPyObject)]
pub struct Votes {
    classes: Vec<usize>,
    weights: Vec<f64>,
    intercepts: Vec<f64>,
}

impl Votes {
    fn combine<'py, T: numpy::Element>(
        self,
        py: Python<'py>,
        checks: Checks,
        bodies: Bodies,
        width: usize,
        finish: impl Fn(&mut [Scores], &mut [T]) + Send + Sync,
    ) -> PyResult<Array<'py, T>> {
        let bodies = bodies.view()?;
        let votes = bodies.iter().zip(self.classes).zip(self.weights);
        let votes = votes.map(|((body, class), weight)| (body, class, weight));
        let ballot = Ballot::new(votes, &self.intercepts);
        fill_new(py, checks.rows * width, |out| {
            checks.run(py, bodies.rules(), |evaluator| {
                evaluator.combine_votes(&ballot, (out, width), finish)
            })
        })
    }
}

#[pyfunction]
pub fn first_fired<'py>(
    py: Python<'py>,
    checks: Checks,
    bodies: Bodies,
) -> PyResult<Array<'py, isize>> {
    let bodies = bodies.view()?;
    fill_new(py, checks.rows, |out| {
        checks.run(py, bodies.rules(), |evaluator| evaluator.first_fired(bodies, out))
    })
}

#[pyfunction]
pub fn class_probabilities<'py>(
    py: Python<'py>,
    checks: Checks,
    bodies: Bodies,
    votes: Votes,
) -> PyResult<Array<'py, f64>> {
    let width = votes.intercepts.len();
    votes.combine(py, checks, bodies, width, probabilities)
}

#[pyfunction]
pub fn best_class<'py>(
    py: Python<'py>,
    checks: Checks,
    bodies: Bodies,
    votes: Votes,
) -> PyResult<Array<'py, isize>> {
    votes.combine(py, checks, bodies, 1, best_classes)
}

#[pyfunction]
pub fn fired_patterns<'py>(
    py: Python<'py>,
    checks: Checks,
    bodies: Bodies,
) -> PyResult<(Array<'py, isize>, Vec<Vec<u32>>)> {
    let bodies = bodies.view()?;
    let (groups, patterns) =
        checks.run(py, bodies.rules(), |evaluator| evaluator.fired_patterns(bodies))?;
    Ok((groups.into_pyarray(py), patterns))
}

#[pyfunction]
pub fn count_covered<'py>(
    py: Python<'py>,
    checks: Checks,
    bodies: Bodies,
    labels: Labels,
) -> PyResult<Array<'py, u32>> {
    let (bodies, labels) = (bodies.view()?, labels.view()?);
    Ok(checks
        .run(py, bodies.rules(), |evaluator| evaluator.count_covered(bodies, labels))?
        .into_pyarray(py))
}

#[pyfunction]
pub fn pack_conditions<'py>(py: Python<'py>, checks: Checks) -> PyResult<Array<'py, u64>> {
    fill_new(py, checks.conditions.len() * checks.rows.div_ceil(64), |out| {
        checks.run(py, 0, |evaluator| evaluator.pack(out))
    })
}

/// Each rule's conditions as one string.
#[pyfunction]
pub fn describe_rules<'py>(
    py: Python<'py>,
    bodies: Bodies,
    conditions: Vec<String>,
) -> PyResult<Vec<Bound<'py, PyString>>> {
    let (bodies, mut texts) = (bodies.view()?, Vec::new());
    guarded(|| {
        bodies.describe(&conditions, |text| texts.push(PyString::new(py, text)));
        Ok(texts)
    })
}
