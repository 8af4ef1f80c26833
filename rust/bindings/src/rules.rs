//! The evaluator of rules.

use numpy::IntoPyArray;
use plainfit_core::rules::{self, Evaluator, Scorecard, Scores, best_classes, probabilities};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::arguments::{
    AnyColumn, Array, Bodies, Labels, fill_new, from_bytes, to_bytes, view_columns,
};
use crate::conditions::{Condition, converted};
use crate::runtime::{Runtime, guarded};

/// Conditions with the columns that they test.
#[derive(FromPyObject)]
pub struct Checks<'py> {
    runtime: Runtime,
    columns: Vec<AnyColumn<'py>>,
    conditions: Vec<Condition>,
    rows: usize,
}

impl Checks<'_> {
    fn run<T: Send>(
        self,
        py: Python,
        rules: usize,
        work: impl FnOnce(Evaluator) -> plainfit_core::Result<T> + Send,
    ) -> PyResult<T> {
        let conditions: Vec<rules::Condition> = converted(self.conditions);
        let (columns, rows) = (view_columns(&self.columns)?, self.rows);
        self.runtime.run(py, rows * (columns.len() + (conditions.len() + rules) / 8), |engine| {
            work(Evaluator::new(engine, &columns, &conditions, rows))
        })
    }
}

/// What each rule adds to one class's score, and where the scores start.
#[derive(FromPyObject)]
pub struct Votes {
    class_codes: Vec<usize>,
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
        let votes = bodies.iter().zip(self.class_codes).zip(self.weights);
        let votes = votes.map(|((body, class), weight)| (body, class, weight));
        let scorecard = Scorecard::new(votes, &self.intercepts);
        fill_new(py, checks.rows * width, |out| {
            checks.run(py, bodies.rules(), |evaluator| {
                evaluator.combine_votes(&scorecard, (out, width), finish)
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

/// Each row's group, and the rules that fire on each group.
#[derive(IntoPyObject)]
pub struct Fired<'py> {
    groups: Array<'py, isize>,
    patterns: Vec<Vec<u32>>,
}

#[pyfunction]
pub fn fired_patterns<'py>(
    py: Python<'py>,
    checks: Checks,
    bodies: Bodies,
) -> PyResult<Fired<'py>> {
    let bodies = bodies.view()?;
    let (groups, patterns) =
        checks.run(py, bodies.rules(), |evaluator| evaluator.fired_patterns(bodies))?;
    Ok(Fired { groups: groups.into_pyarray(py), patterns })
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

/// Rows counted by class and by the rules that fire on them.
#[pyclass(frozen, module = "plainfit._core")]
pub struct Patterns(rules::Patterns);

#[derive(IntoPyObject)]
pub struct PatternRows<'py> {
    covers: Array<'py, u64>,
    codes: Array<'py, u16>,
    masses: Array<'py, u32>,
}

#[pymethods]
impl Patterns {
    #[new]
    fn new(pickled: &[u8]) -> PyResult<Self> {
        from_bytes(pickled).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((to_bytes(py, &self.0)?,))
    }

    fn merge(&self, py: Python, other: &Self) -> Self {
        let mut merged = self.0.clone();
        py.detach(|| merged.merge(&other.0));
        Self(merged)
    }

    /// `None` if the patterns were too many to count.
    fn rows<'py>(&self, py: Python<'py>) -> Option<PatternRows<'py>> {
        let rows = py.detach(|| (!self.0.is_over_capacity()).then(|| self.0.rows()))?;
        Some(PatternRows {
            covers: rows.covers.into_pyarray(py),
            codes: rows.classes.into_pyarray(py),
            masses: rows.masses.into_pyarray(py),
        })
    }
}

#[pyfunction]
pub fn count_patterns(
    py: Python,
    checks: Checks,
    bodies: Bodies,
    labels: Labels,
    capacity: usize,
) -> PyResult<Patterns> {
    let (bodies, labels) = (bodies.view()?, labels.view()?);
    checks
        .run(py, 8 * bodies.rules(), |evaluator| evaluator.count_patterns(bodies, labels, capacity))
        .map(Patterns)
}
