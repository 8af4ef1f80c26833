//! Shares the candidates of a step among workers in other processes.

use serde::{Deserialize, Serialize};

use super::{Scored, Scorer};
use crate::Result;

/// The arguments of [`Scorer::score_step`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub(super) candidates: Vec<(usize, Vec<usize>)>,
    pub(super) weights: Vec<f64>,
    pub(super) grades: Vec<u8>,
    pub(super) max_errors: u64,
}

impl Request {
    pub fn answer(&self, scorer: &Scorer) -> Result<Vec<Scored>> {
        scorer.score_step(&self.candidates, &self.weights, &self.grades, self.max_errors)
    }
}

/// Deals the candidates out in turn, so that each of the `shares` starts with a likely winner.
/// `send` answers every share.
pub fn deal(
    request: &Request,
    shares: usize,
    send: impl FnOnce(&[Request]) -> Result<Vec<Vec<Scored>>>,
) -> Result<Vec<Scored>> {
    let share = |first: usize| Request {
        candidates: request.candidates.iter().skip(first).step_by(shares).cloned().collect(),
        weights: request.weights.clone(),
        grades: request.grades.clone(),
        max_errors: request.max_errors,
    };
    let replies = send(&(0..shares).map(share).collect::<Vec<_>>())?;
    let mut replies: Vec<_> = replies.into_iter().map(Vec::into_iter).collect();
    Ok((0..request.candidates.len()).filter_map(|place| replies[place % shares].next()).collect())
}
