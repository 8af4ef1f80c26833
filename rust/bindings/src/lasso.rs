//! The lasso path and its cross-validation.

use numpy::IntoPyArray;
use numpy::Ix2;
use plainfit_core::lasso::{self, Solution};
use pyo3::prelude::*;

use crate::arguments::{Array, Bodies, Input, Labels, view_bitsets};
use crate::runtime::{Runtime, UNBOUNDED};

#[derive(FromPyObject)]
pub struct Problem<'py> {
    items: Input<'py, u64, Ix2>,
    rules: Bodies<'py>,
    labels: Labels<'py>,
    weights: Vec<f64>,
}

impl Problem<'_> {
    fn view(&self) -> PyResult<lasso::Problem<'_>> {
        Ok(lasso::Problem {
            items: view_bitsets(&self.items)?,
            rules: self.rules.view()?,
            labels: self.labels.view()?,
            weights: &self.weights,
        })
    }
}

/// Penalty, deviance explained, convergence, intercepts; then each term's rule, class and weight.
type SolutionTuple<'py> =
    (f64, f64, bool, Vec<f64>, Array<'py, u32>, Array<'py, u32>, Array<'py, f64>);

#[pyfunction]
pub fn fit_path<'py>(
    py: Python<'py>,
    runtime: Runtime,
    problem: Problem,
    penalties: Option<Vec<f64>>,
) -> PyResult<Vec<SolutionTuple<'py>>> {
    let problem = problem.view()?;
    let path = runtime
        .run(py, UNBOUNDED, |engine| lasso::fit_path(engine, &problem, penalties.as_deref()))?;
    let to_tuple = |Solution { penalty, intercepts, terms, deviance_explained, converged }| {
        let (rules, classes, weights): (Vec<_>, Vec<_>, Vec<_>) =
            terms.iter().map(|term| (term.rule, term.class, term.weight)).collect();
        (
            penalty,
            deviance_explained,
            converged,
            intercepts,
            rules.into_pyarray(py),
            classes.into_pyarray(py),
            weights.into_pyarray(py),
        )
    };
    Ok(path.into_iter().map(to_tuple).collect())
}

#[pyfunction]
pub fn default_penalties(
    py: Python,
    runtime: Runtime,
    problem: Problem,
    ratio: f64,
) -> PyResult<Vec<f64>> {
    let problem = problem.view()?;
    runtime.run(py, UNBOUNDED, |engine| lasso::default_penalties(engine, &problem, ratio))
}

/// Held-out errors, held-out loss, and whether the solver converged.
type ScoreTuple = (f64, f64, bool);

/// For each fold, a score at each penalty that it reached.
#[pyfunction]
pub fn cross_validate(
    py: Python,
    runtime: Runtime,
    folds: Vec<(Problem, Labels)>,
    penalties: Vec<f64>,
    patience: Option<usize>,
) -> PyResult<Vec<Vec<ScoreTuple>>> {
    let folds = folds
        .iter()
        .map(|(problem, held_out)| Ok((problem.view()?, held_out.view()?)))
        .collect::<PyResult<Vec<_>>>()?;
    let scores = runtime
        .run(py, UNBOUNDED, |engine| lasso::cross_validate(engine, &folds, &penalties, patience))?;
    Ok(scores
        .iter()
        .map(|fold| fold.iter().map(|score| (score.errors, score.loss, score.converged)).collect())
        .collect())
}
