//! The stepwise search. Forward starts empty and adds the best variable while errors fall.
//! Backward starts full and drops the best while errors do not rise. The leftmost wins ties.

use super::{Request, Scored, Scorer};
use crate::Result;

pub struct Plan {
    pub backward: bool,
    pub max_steps: usize,
    /// Variables that are in from the start and never leave.
    pub forced: Vec<usize>,
    /// A variable must save at least this many errors to enter, or to stay. At least 1.
    pub min_gain: u64,
}

#[derive(Clone)]
pub struct Step {
    /// The variable added or dropped; none at the start.
    pub column: Option<usize>,
    pub errors: Vec<u64>,
}

pub struct Outcome {
    pub chosen: Vec<usize>,
    pub steps: Vec<Step>,
}

/// Answers a request somewhere else.
pub type Remote<'a> = &'a (dyn Fn(&Request) -> Result<Vec<Scored>> + Sync);

/// One search for each set of weights.
pub fn search(
    scorer: &Scorer,
    plan: &Plan,
    weightings: &[Vec<f64>],
    remote: Option<Remote>,
) -> Result<Vec<Outcome>> {
    let local = |request: &Request| request.answer(scorer);
    // Scaling cannot change the neighbours along one variable, so that step is scored once.
    let mut singles = None;
    let mut run = |weights: &Vec<f64>| {
        let mut search = Stepwise::new(scorer, plan, weights)?;
        while search.steps.len() <= plan.max_steps {
            let (candidates, Some(max_errors)) = (search.candidates(), search.max_errors()) else {
                break;
            };
            let grades = std::mem::take(&mut search.grades);
            let request = Request { candidates, weights: weights.clone(), grades, max_errors };
            let score = || remote.unwrap_or(&local)(&request);
            let scored = match (&mut singles, search.chosen.is_empty() && !plan.backward) {
                (Some(known), true) => Vec::clone(known),
                (unknown, true) => unknown.insert(score()?).clone(),
                (_, false) => score()?,
            };
            if !search.take_best(request.candidates, scored, max_errors) {
                break;
            }
        }
        Ok(Outcome { chosen: search.chosen, steps: search.steps })
    };
    weightings.iter().map(&mut run).collect()
}

struct Stepwise<'a> {
    plan: &'a Plan,
    chosen: Vec<usize>,
    steps: Vec<Step>,
    grades: Vec<u8>,
    /// How well each column did in the last step; lower is better.
    form: Vec<f64>,
}

impl<'a> Stepwise<'a> {
    fn new(scorer: &Scorer, plan: &'a Plan, weights: &[f64]) -> Result<Self> {
        let chosen: Vec<usize> = (0..weights.len())
            .filter(|column| plan.backward || plan.forced.contains(column))
            .collect();
        let start = scorer.score(&chosen, weights, &[], |_| false)?;
        let steps = vec![Step { column: None, errors: start.errors.unwrap_or_default() }];
        Ok(Self { plan, chosen, steps, grades: start.grades, form: vec![0.0; weights.len()] })
    }

    fn max_errors(&self) -> Option<u64> {
        let errors = *self.steps.last()?.errors.iter().min()?;
        if self.plan.backward {
            Some(errors.saturating_add(self.plan.min_gain - 1))
        } else {
            errors.checked_sub(self.plan.min_gain)
        }
    }

    /// Each possible move with the set that it leads to, the likeliest winner first.
    fn candidates(&self) -> Vec<(usize, Vec<usize>)> {
        let is_in = |column: usize| self.chosen.binary_search(&column).is_ok();
        let may_move = |&column: &usize| {
            is_in(column) == self.plan.backward && !self.plan.forced.contains(&column)
        };
        let mut moves: Vec<usize> = (0..self.form.len()).filter(may_move).collect();
        moves.sort_by(|&left, &right| self.form[left].total_cmp(&self.form[right]));
        let toggled = |column: usize| {
            let mut set = self.chosen.clone();
            match set.binary_search(&column) {
                Ok(place) => drop(set.remove(place)),
                Err(place) => set.insert(place, column),
            }
            (column, set)
        };
        moves.into_iter().map(toggled).collect()
    }

    fn take_best(
        &mut self,
        candidates: Vec<(usize, Vec<usize>)>,
        scored: Vec<Scored>,
        max_errors: u64,
    ) -> bool {
        for ((column, _), scored) in candidates.iter().zip(&scored) {
            self.form[*column] =
                scored.fewest().map_or(-scored.lasted, |errors| -1.0 - 1e6 / (errors + 1) as f64);
        }
        let allowed = candidates
            .into_iter()
            .zip(scored)
            .filter(|(_, scored)| scored.fewest().is_some_and(|errors| errors <= max_errors));
        let Some(((column, set), best)) =
            allowed.min_by_key(|((column, _), scored)| (scored.fewest(), *column))
        else {
            return false;
        };
        self.steps.push(Step { column: Some(column), errors: best.errors.unwrap_or_default() });
        (self.chosen, self.grades) = (set, best.grades);
        true
    }
}
