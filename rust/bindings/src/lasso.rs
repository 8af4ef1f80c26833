//! The lasso path and its cross-validation.

use numpy::{IntoPyArray, Ix2};
use plainfit_core::lasso::{self, Score};
use pyo3::prelude::*;

use crate::arguments::{Array, Bodies, Input, Labels, Scale, view_bitsets};
use crate::conditions::converted;
use crate::runtime::{Runtime, UNBOUNDED};

#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub struct Role {
    class_code: usize,
    sign: i8,
    burden: f64,
}

impl From<lasso::Role> for Role {
    fn from(lasso::Role { class, sign, burden }: lasso::Role) -> Self {
        Self { class_code: class, sign, burden }
    }
}

fn read_roles(roles: &Bound<PyAny>) -> PyResult<Option<Vec<lasso::Role>>> {
    let role = |Role { class_code, sign, burden }| lasso::Role { class: class_code, sign, burden };
    Ok(roles.extract::<Option<Vec<Role>>>()?.map(|roles| roles.into_iter().map(role).collect()))
}

#[derive(FromPyObject)]
pub struct Problem<'py> {
    items: Input<'py, u64, Ix2>,
    rules: Bodies<'py>,
    labels: Labels<'py>,
    scale: Scale,
    #[pyo3(from_py_with = read_roles)]
    roles: Option<Vec<lasso::Role>>,
}

impl Problem<'_> {
    fn view(&self) -> PyResult<lasso::Problem<'_>> {
        Ok(lasso::Problem {
            items: view_bitsets(&self.items)?,
            rules: self.rules.view()?,
            labels: self.labels.view()?,
            unit: self.scale.unit,
            weights: &self.scale.weights,
            roles: self.roles.as_deref(),
        })
    }
}

#[derive(IntoPyObject)]
pub struct Solution<'py> {
    penalty: f64,
    deviance_explained: f64,
    converged: bool,
    intercepts: Vec<f64>,
    /// For each nonzero weight: its rule, its class and its value.
    rules: Array<'py, u32>,
    class_codes: Array<'py, u32>,
    weights: Array<'py, f64>,
}

#[pyfunction]
pub fn fit_path<'py>(
    py: Python<'py>,
    runtime: Runtime,
    problem: Problem,
    penalties: Option<Vec<f64>>,
) -> PyResult<Vec<Solution<'py>>> {
    let problem = problem.view()?;
    let path = runtime
        .run(py, UNBOUNDED, |engine| lasso::fit_path(engine, &problem, penalties.as_deref()))?;
    let convert =
        |lasso::Solution { penalty, intercepts, terms, deviance_explained, converged }| {
            let (rules, classes, weights): (Vec<_>, Vec<_>, Vec<_>) =
                terms.iter().map(|term| (term.rule, term.class, term.weight)).collect();
            Solution {
                penalty,
                deviance_explained,
                converged,
                intercepts,
                rules: rules.into_pyarray(py),
                class_codes: classes.into_pyarray(py),
                weights: weights.into_pyarray(py),
            }
        };
    Ok(path.into_iter().map(convert).collect())
}

#[derive(FromPyObject)]
pub struct Fold<'py> {
    problem: Problem<'py>,
    held_out: Labels<'py>,
}

/// Held-out totals at each penalty that a fold reached.
#[derive(IntoPyObject)]
pub struct FoldScores {
    errors: Vec<f64>,
    losses: Vec<f64>,
    converged: Vec<bool>,
}

impl From<Vec<Score>> for FoldScores {
    fn from(scores: Vec<Score>) -> Self {
        let (errors, losses, converged) =
            scores.iter().map(|score| (score.errors, score.loss, score.converged)).collect();
        Self { errors, losses, converged }
    }
}

#[pyfunction]
pub fn cross_validate(
    py: Python,
    runtime: Runtime,
    folds: Vec<Fold>,
    penalties: Vec<f64>,
) -> PyResult<Vec<FoldScores>> {
    let folds = folds.iter().map(|fold| Ok((fold.problem.view()?, fold.held_out.view()?)));
    let folds = folds.collect::<PyResult<Vec<_>>>()?;
    Ok(converted(
        runtime
            .run(py, UNBOUNDED, |engine| lasso::cross_validate(engine, &folds, &penalties, None))?,
    ))
}
