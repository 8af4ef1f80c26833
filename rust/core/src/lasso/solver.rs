//! Newton's method on an active set (Osborne, Presnell and Turlach 2000, "A new approach to
//! variable selection in least squares problems").
//!
//! With the signs of the nonzero weights fixed the objective is smooth. A step stops a weight at
//! zero rather than let it change sign, and columns that break the optimality conditions join.
//! The strong rule (Tibshirani and others 2012) says which columns to watch; all are checked last.

use super::design::Design;
use super::hessian::{Hessian, Variable};
use super::loss::Fit;
use super::panels::sum;
use super::{Role, Solution, Term};
use crate::Result;
use crate::engine::{Engine, ensure_memory};

/// A solution's gradient is within this share of each weight's penalty from optimal.
const TOLERANCE: f64 = 1e-3;
/// A share `t` leaves the objective at most `t` times its penalty term above the optimum. Where
/// that term is small and steps are costly, `t` grows for as long as that stays under this gap.
const RELATIVE_GAP: f64 = 1e-4;
const MAX_STEPS: usize = 500;
/// Steps are costly from this many active weights times rows.
const COSTLY_CELLS: usize = 500_000;

// Work is counted in table lookups of one word, the unit of `Hessian::refresh_cost`.
/// Tabling the subset sums of 64 rows.
const TABLE_COST: usize = 200;
/// One row's exponential and residual, for one output.
const ROW_COST: usize = 4;
/// A lookup costs as much as this many entries of a triangular solve.
const ENTRIES_FOR_A_LOOKUP: usize = 8;
/// A step that leaves more than this share of the error shows that the curvature is stale.
const SLOW_PROGRESS: f64 = 0.2;
/// After this many times its cost in other work, the curvature is taken anew in any case.
const REFRESH_INTERVAL: usize = 8;

pub(super) struct Solver<'a> {
    engine: &'a Engine,
    design: &'a Design,
    /// For each output: a value for each column, and last for the intercept.
    weights: Vec<Vec<f64>>,
    gradients: Vec<Vec<f64>>,
    hessian: Hessian<'a>,
    fit: Fit,
    null_loss: f64,
    largest_penalty: f64,
    penalty: f64,
    /// Work since the last refresh, in the units of its cost.
    work: usize,
}

impl<'a> Solver<'a> {
    pub fn new(engine: &'a Engine, design: &'a Design) -> Result<Self> {
        // Folds run side by side, each with several values for a row or a rule in each class.
        let values = design.present.len() * (7 * design.rows + 4 * design.rules.len());
        ensure_memory("the lasso", 8 * values * engine.threads().min(2))?;
        let priors: Vec<f64> =
            design.class_shares.iter().map(|shares| shares.iter().sum::<f64>().ln()).collect();
        let intercepts =
            if let [first, second] = priors[..] { vec![second - first] } else { priors };
        let fit = Fit::new(
            engine,
            design,
            intercepts.iter().map(|&intercept| vec![intercept; design.rows]).collect(),
        )?;
        let gradients = vec![vec![0.0; design.rules.len() + 1]; intercepts.len()];
        let mut weights = gradients.clone();
        weights
            .iter_mut()
            .zip(intercepts)
            .for_each(|(weights, intercept)| weights[design.rules.len()] = intercept);
        let hessian = Hessian::new(engine, design, &fit.probabilities);
        let mut solver = Self {
            engine,
            design,
            weights,
            gradients,
            hessian,
            null_loss: fit.loss,
            fit,
            largest_penalty: 0.0,
            penalty: 0.0,
            work: 0,
        };
        solver.refresh()?;
        let every_column = solver.columns_where(|_| true);
        solver.update_gradients(&every_column)?;
        let largest =
            variables(&every_column).map(|variable| solver.pull(variable)).fold(0.0, f64::max);
        solver.largest_penalty = if largest > 1e-12 { largest } else { 0.0 };
        solver.penalty = solver.largest_penalty;
        Ok(solver)
    }

    /// The smallest penalty at which every weight is zero.
    pub fn largest_penalty(&self) -> f64 {
        self.largest_penalty
    }

    fn place(&self, variable: Variable) -> usize {
        variable.column.unwrap_or(self.design.rules.len())
    }

    fn weight(&self, variable: Variable) -> f64 {
        self.weights[variable.output][self.place(variable)]
    }

    fn gradient(&self, variable: Variable) -> f64 {
        self.gradients[variable.output][self.place(variable)]
    }

    fn spread(&self, variable: Variable) -> f64 {
        variable.column.map_or(0.0, |column| self.design.spreads[column])
    }

    /// The penalty below which a zero weight would move.
    fn pull(&self, variable: Variable) -> f64 {
        let descent = -self.gradient(variable) / self.spread(variable);
        match self.role(variable) {
            Some(Role { sign, .. }) if sign != 0 => (descent * sign as f64).max(0.0),
            _ => descent.abs(),
        }
    }

    fn role(&self, variable: Variable) -> Option<Role> {
        Some(self.design.roles.as_ref()?[variable.column?])
    }

    fn class_of(&self, output: usize) -> usize {
        self.design.present[self.design.present.len() - self.weights.len() + output]
    }

    fn active(&self) -> impl Iterator<Item = Variable> + '_ {
        self.hessian.variables.iter().map(|&(variable, _)| variable)
    }

    fn columns_where(&self, keep: impl Fn(Variable) -> bool) -> Vec<Vec<u32>> {
        let kept = |output| {
            let is_kept = |&column: &u32| {
                let variable = Variable { column: Some(column as usize), output };
                self.role(variable).is_none_or(|role| role.class == self.class_of(output))
                    && keep(variable)
            };
            (0..self.design.rules.len() as u32).filter(is_kept).collect()
        };
        (0..self.weights.len()).map(kept).collect()
    }

    fn update_gradients(&mut self, columns: &[Vec<u32>]) -> Result<()> {
        let (engine, design) = (self.engine, self.design);
        let outputs = self.gradients.iter_mut().zip(&self.fit.residuals).zip(columns);
        engine.map_if(design.rows > 2_000, outputs, |((gradients, residuals), columns)| {
            for (&column, sum) in columns.iter().zip(design.sums(engine, residuals, columns)?) {
                gradients[column as usize] = sum;
            }
            gradients[design.rules.len()] = vectorised!(simd => sum(simd, residuals));
            Ok(())
        })?;
        let lookups: usize = columns.iter().map(|columns| columns.len() + TABLE_COST).sum();
        self.work += lookups * design.rows.div_ceil(64);
        Ok(())
    }

    /// Takes the curvature anew at the present weights.
    fn refresh(&mut self) -> Result<()> {
        let intercepts = (0..self.weights.len()).map(|output| Variable { column: None, output });
        let nonzero = self.columns_where(|variable| self.weight(variable) != 0.0);
        let mut active: Vec<Variable> = intercepts.chain(variables(&nonzero)).collect();
        // A variable needs its curvature with earlier ones alone, which spares half the outputs.
        active.sort_by_key(|variable| variable.output);
        (self.hessian, self.work) =
            (Hessian::new(self.engine, self.design, &self.fit.probabilities), 0);
        self.hessian.add(&active)
    }

    /// The sign that a weight has, or would take on leaving zero.
    fn sign(&self, variable: Variable) -> f64 {
        let weight = self.weight(variable);
        if weight != 0.0 { weight.signum() } else { -self.gradient(variable).signum() }
    }

    /// The derivative of the objective, with the sign held fixed.
    fn slope(&self, variable: Variable) -> f64 {
        self.gradient(variable) + self.penalty * self.spread(variable) * self.sign(variable)
    }

    fn objective(&self, loss: f64) -> f64 {
        loss + self.penalty
            * self
                .active()
                .map(|variable| self.spread(variable) * self.weight(variable).abs())
                .sum::<f64>()
    }

    /// The zero weights that should move, the most eager first.
    fn violators(&self, columns: &[Vec<u32>], slack: f64) -> Vec<Variable> {
        let eager = |&variable: &Variable| {
            self.weight(variable) == 0.0 && self.pull(variable) > self.penalty + slack
        };
        let mut violators: Vec<Variable> = variables(columns).filter(eager).collect();
        violators.sort_by(|&left, &right| self.pull(right).total_cmp(&self.pull(left)));
        violators
    }

    fn tolerance(&self) -> f64 {
        if self.hessian.variables.len() * self.design.rows < COSTLY_CELLS {
            return TOLERANCE;
        }
        let allowed =
            RELATIVE_GAP * self.objective(self.fit.loss) / self.objective(0.0).max(1e-300);
        allowed.clamp(TOLERANCE, 10.0 * TOLERANCE)
    }

    /// Solves from the last solution, which should be for a slightly larger penalty.
    pub fn solve(&mut self, penalty: f64) -> Result<Solution> {
        let strong = 2.0 * penalty - std::mem::replace(&mut self.penalty, penalty);
        let slack = self.tolerance() * penalty.max(1e-6 * self.largest_penalty);
        let mut is_watched: Vec<Vec<bool>> =
            vec![vec![false; self.design.rules.len()]; self.weights.len()];
        let mut watched = self.columns_where(|variable| {
            self.weight(variable) != 0.0 || self.pull(variable) >= strong
        });
        let (mut converged, mut last_error) = (self.largest_penalty == 0.0, f64::INFINITY);
        for step in 0..if converged { 0 } else { MAX_STEPS } {
            self.engine.check()?;
            let error = self
                .active()
                .map(|variable| {
                    self.slope(variable).abs()
                        / variable.column.map_or(0.1, |_| self.spread(variable))
                })
                .fold(0.0, f64::max);
            // The first step follows the path's tangent, after which far fewer columns want in.
            let mut joining = if step == 0 && error > slack {
                Vec::new()
            } else {
                self.violators(&watched, slack)
            };
            if error <= slack && joining.is_empty() {
                variables(&watched)
                    .for_each(|variable| is_watched[variable.output][self.place(variable)] = true);
                let rest = self
                    .columns_where(|variable| !is_watched[variable.output][self.place(variable)]);
                self.update_gradients(&rest)?;
                joining = self.violators(&rest, slack);
                if joining.is_empty() {
                    converged = true;
                    break;
                }
                joining.iter().for_each(|&variable| {
                    watched[variable.output].push(self.place(variable) as u32)
                });
            }
            let is_slow = error > slack.max(SLOW_PROGRESS * last_error);
            let patience = if is_slow { 1 } else { REFRESH_INTERVAL };
            if self.work > patience * self.hessian.refresh_cost() {
                self.refresh()?;
            }
            last_error = error;
            joining.truncate(4 + self.hessian.variables.len() / 6);
            self.hessian.add(&joining)?;
            self.step()?;
            self.update_gradients(&watched)?;
        }
        Ok(self.solution(converged))
    }

    /// Minimises the quadratic model over the active weights, dropping each that reaches zero.
    /// Returns every variable that it moved, with its new weight.
    fn newton_target(&mut self) -> Result<Vec<(Variable, f64)>> {
        struct Entry {
            variable: Variable,
            weight: f64,
            sign: f64,
            slope: f64,
        }
        let entry = |variable| Entry {
            variable,
            weight: self.weight(variable),
            sign: variable.column.map_or(0.0, |_| self.sign(variable)),
            slope: self.slope(variable),
        };
        let (mut entries, mut target): (Vec<Entry>, _) =
            (self.active().map(entry).collect(), Vec::new());
        loop {
            self.engine.check()?;
            let direction = self.hessian.solve(entries.iter().map(|entry| -entry.slope).collect());
            self.work += entries.len().pow(2) / ENTRIES_FOR_A_LOOKUP;
            let room = |(entry, change): (&Entry, &f64)| {
                if entry.sign * change < 0.0 {
                    (entry.weight / change).abs()
                } else {
                    f64::INFINITY
                }
            };
            let rooms: Vec<f64> = entries.iter().zip(&direction).map(room).collect();
            let length = rooms.iter().copied().fold(1.0, f64::min);
            for (entry, change) in entries.iter_mut().zip(&direction) {
                entry.weight += length * change;
                entry.slope *= 1.0 - length;
            }
            let mut blocked: Vec<usize> =
                (0..entries.len()).filter(|&place| rooms[place] <= length).collect();
            // Newcomers that pull the wrong way may be crowding each other out: keep the most eager.
            let newcomers =
                entries.iter().filter(|entry| entry.weight == 0.0 && entry.sign != 0.0).count();
            if length == 0.0 && blocked.len() > 1 && blocked.len() == newcomers {
                blocked.remove(0);
            }
            for &place in blocked.iter().rev() {
                target.push((entries.remove(place).variable, 0.0));
                self.hessian.remove(place);
            }
            if length >= 1.0 || blocked.is_empty() {
                target.extend(entries.iter().map(|entry| (entry.variable, entry.weight)));
                return Ok(target);
            }
        }
    }

    /// Moves towards the Newton target, as far as the objective falls.
    fn step(&mut self) -> Result<()> {
        let before = self.objective(self.fit.loss);
        let moves: Vec<_> = self
            .newton_target()?
            .into_iter()
            .map(|(variable, to)| (variable, self.weight(variable), to))
            .collect();
        let mut share = 1.0;
        loop {
            for &(variable, from, to) in &moves {
                let place = self.place(variable);
                self.weights[variable.output][place] = from * (1.0 - share) + to * share;
            }
            if share == 0.5 && moves.len() > self.hessian.variables.len() {
                // A shortened step leaves the dropped weights short of zero.
                self.refresh()?;
            }
            let scores = self.hessian.scores(|variable| self.weight(variable))?;
            let fit = Fit::new(self.engine, self.design, scores)?;
            self.work += self.design.rows * (self.hessian.panels() + ROW_COST * self.weights.len());
            if self.objective(fit.loss) <= before + 1e-13 || share < 1e-12 {
                self.fit = fit;
                let has_zero = self
                    .active()
                    .any(|variable| variable.column.is_some() && self.weight(variable) == 0.0);
                return if share < 1.0 || has_zero { self.refresh() } else { Ok(()) };
            }
            share /= 2.0;
        }
    }

    fn solution(&self, converged: bool) -> Solution {
        let (present, outputs) = (&self.design.present, self.weights.len());
        let mut intercepts = vec![f64::NEG_INFINITY; self.design.classes];
        intercepts[present[0]] = 0.0;
        let raw: Vec<f64> =
            (0..outputs).map(|output| self.weight(Variable { column: None, output })).collect();
        let centre = if outputs > 1 { raw.iter().sum::<f64>() / outputs as f64 } else { 0.0 };
        raw.iter()
            .enumerate()
            .for_each(|(output, intercept)| intercepts[self.class_of(output)] = intercept - centre);
        let term = |variable: Variable| {
            Some(Term {
                rule: self.design.rules[variable.column?],
                class: self.class_of(variable.output) as u32,
                weight: self.weight(variable),
            })
        };
        let mut terms: Vec<Term> = self.active().filter_map(term).collect();
        terms.sort_by_key(|term| (term.rule, term.class));
        let deviance_explained =
            if terms.is_empty() { 0.0 } else { 1.0 - self.fit.loss / self.null_loss };
        Solution { penalty: self.penalty, intercepts, terms, deviance_explained, converged }
    }
}

fn variables(columns: &[Vec<u32>]) -> impl Iterator<Item = Variable> + '_ {
    columns.iter().enumerate().flat_map(|(output, columns)| {
        columns.iter().map(move |&column| Variable { column: Some(column as usize), output })
    })
}
