//! The lasso logistic path over rules (Azmi, Runger and Berrado 2019, "Interpretable regularized
//! class association rules algorithm for classification in a categorical data space"), with the
//! objective and grid of Friedman, Hastie and Tibshirani 2010:
//!
//! ```text
//! mean negative log-likelihood + penalty * sum of sd(rule) * |weight|
//! ```
//!
//! Among rules that cover the same rows, the first takes the weight; rules come shortest first.

mod curvature;
mod design;
mod hessian;
mod loss;
pub(crate) mod panels;
mod solver;
mod validation;

pub use validation::Score;

use crate::Result;
use crate::bits::Bitsets;
use crate::column::Labels;
use crate::engine::Engine;
use crate::rules::Bodies;
use design::Design;
use solver::Solver;
use validation::Holdout;

pub const GRID_POINTS: usize = 100;

/// The training rows of one fit: items as bitsets, rules over those items, and labels.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub items: Bitsets<'a>,
    pub rules: Bodies<'a>,
    pub labels: Labels<'a>,
    /// The rows that one unit of mass stands for; and the same times each class's weight.
    pub unit: f64,
    pub weights: &'a [f64],
    /// What each rule's weight may be. Without this, a rule may add anything to any class.
    pub roles: Option<&'a [Role]>,
}

/// The one class whose score a rule adds to, and the sign that its weight must have, or zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Role {
    pub class: usize,
    pub sign: i8,
    /// The share of the penalty that it bears (Zou 2006, "The adaptive lasso").
    pub burden: f64,
}

/// A nonzero weight: what a rule adds to a class's score.
pub struct Term {
    pub rule: u32,
    pub class: u32,
    pub weight: f64,
}

pub struct Solution {
    pub penalty: f64,
    /// One for each class. Of two classes the first scores zero; an absent class scores -inf.
    pub intercepts: Vec<f64>,
    pub terms: Vec<Term>,
    pub deviance_explained: f64,
    pub converged: bool,
}

/// The penalties to visit, from the smallest that leaves every weight at zero.
fn grid(largest: f64, ratio: f64) -> Vec<f64> {
    let points = if largest > 0.0 { GRID_POINTS } else { 1 };
    (0..points).map(|step| largest * ratio.powf(step as f64 / (GRID_POINTS - 1) as f64)).collect()
}

/// A grid down to `ratio` of the largest penalty, without solving anything.
pub fn default_penalties(engine: &Engine, problem: &Problem, ratio: f64) -> Result<Vec<f64>> {
    let design = Design::new(engine, problem)?;
    Ok(grid(Solver::new(engine, &design)?.largest_penalty(), ratio))
}

/// Solves at each of the falling `penalties`, or along the default grid until it stops paying.
/// With given penalties, the solutions passed on the way down are returned too.
pub fn fit_path(
    engine: &Engine,
    problem: &Problem,
    penalties: Option<&[f64]>,
) -> Result<Vec<Solution>> {
    let design = Design::new(engine, problem)?;
    let mut solver = Solver::new(engine, &design)?;
    let grid = grid(
        solver.largest_penalty(),
        if problem.rules.rules() as f64 > design.training_rows { 1e-2 } else { 1e-4 },
    );
    // Searched rules are few and unlike each other, so a long jump between penalties costs little.
    let waypoints = if problem.roles.is_some() { &grid[..0] } else { &grid };
    let route = penalties.map_or_else(|| grid.clone(), |stops| route_through(stops, waypoints));
    engine.plan(route.len());
    let mut path: Vec<Solution> = Vec::new();
    for penalty in route {
        path.push(solver.solve(penalty)?);
        engine.advance(1);
        if penalties.is_none() && is_saturated(&path) {
            break;
        }
    }
    Ok(path)
}

/// The stops, with grid points wherever a jump between them would spoil the warm start.
fn route_through(stops: &[f64], grid: &[f64]) -> Vec<f64> {
    let last = stops.last().copied().unwrap_or(0.0);
    let is_far =
        |point: &f64| *point > last && stops.iter().all(|stop| (stop / point - 1.0).abs() > 0.08);
    let mut route: Vec<f64> =
        grid.iter().copied().filter(is_far).chain(stops.iter().copied()).collect();
    route.sort_by(|left, right| right.total_cmp(left));
    route
}

fn is_saturated(path: &[Solution]) -> bool {
    let [.., previous, last] = path else { return false };
    path.len() >= 5
        && (last.deviance_explained > 0.999
            || last.deviance_explained - previous.deviance_explained < 1e-5)
}

/// Fits each fold along `penalties` and scores it on its held-out rows. With `patience`, a fold
/// ends that many penalties after its held-out loss last fell by a useful amount.
pub fn cross_validate(
    engine: &Engine,
    folds: &[(Problem, Labels)],
    penalties: &[f64],
    patience: Option<usize>,
) -> Result<Vec<Vec<Score>>> {
    engine.plan(folds.len() * penalties.len());
    let done = engine.in_order(folds.len(), Vec::new, |done, fold| {
        let (problem, held_out) = &folds[fold];
        let (design, holdout) = (Design::new(engine, problem)?, Holdout::new(problem, *held_out));
        let mut solver = Solver::new(engine, &design)?;
        let (mut scores, mut best) = (Vec::new(), (f64::INFINITY, 0));
        for (step, &penalty) in penalties.iter().enumerate() {
            let solution = solver.solve(penalty)?;
            scores.push(holdout.score(&solution));
            engine.advance(1);
            // Rules of a heavy burden come in late, after a level stretch.
            let is_level =
                problem.roles.is_some_and(|roles| 2 * solution.terms.len() < roles.len())
                    && scores[step].loss < best.0;
            if scores[step].loss < best.0 - 1e-3 * scores[0].loss
                || solution.terms.is_empty()
                || is_level
            {
                best = (scores[step].loss, step);
            }
            if solution.deviance_explained > 0.999
                || patience.is_some_and(|patience| step >= best.1 + patience)
            {
                break;
            }
        }
        engine.advance(penalties.len() - scores.len());
        done.push((fold, scores));
        Ok(true)
    })?;
    let mut done: Vec<_> = done.into_iter().flatten().collect();
    done.sort_by_key(|(fold, _)| *fold);
    Ok(done.into_iter().map(|(_, scores)| scores).collect())
}
