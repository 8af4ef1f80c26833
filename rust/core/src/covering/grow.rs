//! Grows one of PRISM's rules by adding the best test, again and again.
//!
//! Equal tests go to the one that covers more of the class, then the leftmost column, then the
//! first level or lowest threshold.

use super::grid::{Histograms, Tally, Target};
use super::{Grid, Pruning};
use crate::Result;
use crate::oner::Criterion;
use crate::rules::{Body, Condition, Values, narrow};
use crate::statistics::signed_chi_squared;

#[derive(Clone, Copy)]
pub struct Options {
    pub criterion: Criterion,
    pub pruning: Option<Pruning>,
    /// The least mass that a rule may cover.
    pub min_coverage: f64,
    pub max_conditions: usize,
    pub max_rules: usize,
}

/// Every candidate of one step with its counts, and the place of the one chosen.
pub struct TraceStep {
    pub class: usize,
    pub earlier: Body,
    pub candidates: Vec<(Condition, Tally)>,
    pub chosen: usize,
}

/// A test that is cheap to copy while candidates are compared: the codes from `first` to `last`,
/// or else missing values.
#[derive(Clone, Copy)]
struct Candidate {
    column: usize,
    codes: Option<(u32, u32)>,
    tally: Tally,
}

pub(super) struct Grower<'a> {
    pub grid: &'a Grid<'a>,
    pub target: Target<'a>,
    pub class: usize,
    pub options: Options,
}

impl Grower<'_> {
    pub fn histograms(&self, rows: &[u64]) -> Result<Histograms> {
        self.grid.histograms(rows, &self.target.groups)
    }

    fn condition(&self, &Candidate { column, codes, .. }: &Candidate) -> Condition {
        let values = codes.map(|(first, last)| self.grid.columns[column].values(first, last));
        Condition::new(column, values.unwrap_or(Values::NONE), codes.is_none())
    }

    /// Shows `visit` each test that could follow `body`, given the counts of its rows.
    fn for_each_candidate(
        &self,
        histograms: &Histograms,
        body: &[Condition],
        whole: Tally,
        mut visit: impl FnMut(Candidate),
    ) {
        let mut filled = Vec::new();
        for (column, (shape, counts)) in self.grid.columns.iter().zip(histograms).enumerate() {
            // PRISM may name a level that all the rows have, once for each column.
            let must_narrow = shape.cuts.is_some() || body.iter().any(|test| test.column == column);
            let mut offer = |codes, tally: Tally| {
                let narrows = tally.rows < whole.rows;
                if tally.rows >= self.options.min_coverage && (narrows || !must_narrow) {
                    visit(Candidate { column, codes, tally });
                }
            };
            let (present, missing) = counts.split_at(shape.levels * self.target.groups.len());
            self.target.weigh_levels(present, &mut filled);
            let missing = self.target.weigh(missing.iter().copied());
            let (known, mut below) = (whole - missing, Tally::default());
            let last = shape.levels.saturating_sub(1) as u32;
            for &(code, tally) in &filled {
                if shape.cuts.is_none() {
                    offer(Some((code, code)), tally);
                } else if code < last {
                    below = below + tally;
                    offer(Some((0, code)), below);
                    offer(Some((code + 1, last)), known - below);
                }
            }
            offer(None, missing);
        }
    }

    /// The candidate of most merit among those that cover some of the class.
    fn best(&self, histograms: &Histograms, body: &[Condition], whole: Tally) -> Option<Candidate> {
        let mut best: Option<(Candidate, f64)> = None;
        self.for_each_candidate(histograms, body, whole, |candidate| {
            if candidate.tally.hits > 1e-12 * whole.hits {
                let merit = self.merit(candidate.tally, whole);
                let beats = |(leader, best): (Candidate, f64)| {
                    let margin = 1e-14 * best.abs();
                    merit > best + margin
                        || merit >= best - margin && candidate.tally.hits > leader.tally.hits
                };
                if best.is_none_or(beats) {
                    best = Some((candidate, merit));
                }
            }
        });
        best.map(|(candidate, _)| candidate)
    }

    fn merit(&self, part: Tally, whole: Tally) -> f64 {
        match self.options.criterion {
            Criterion::InfoGain => {
                part.hits * (part.hits * whole.mass / (part.mass * whole.hits)).ln()
            }
            Criterion::ChiSquared => {
                signed_chi_squared((part.hits, part.mass), (whole.hits, whole.mass))
            }
            Criterion::Accuracy | Criterion::LeaveOneOut => part.hits / part.mass,
        }
    }

    /// A rule for some `rows` with the given counts, grown until it is pure or no test is left.
    /// Steps are added to `trace` while it has `room`.
    pub fn grow(
        &self,
        (rows, histograms): (&[u64], &Histograms),
        (trace, room): (&mut Vec<TraceStep>, usize),
    ) -> Result<Body> {
        let (mut body, mut whole) = (Vec::new(), self.target.tally(rows));
        let (mut rows, mut narrowed) = (rows.to_vec(), None);
        while body.len() < self.options.max_conditions {
            let histograms = narrowed.as_ref().unwrap_or(histograms);
            let Some(best) = self.best(histograms, &body, whole) else { break };
            let condition = self.condition(&best);
            if trace.len() < room {
                trace.push(self.describe(histograms, &body, whole, &condition));
            }
            if whole.is_pure() {
                break;
            }
            rows = self.grid.passing(&rows, &condition);
            narrow(&mut body, condition);
            whole = best.tally;
            if whole.is_pure() {
                break;
            }
            narrowed = Some(self.histograms(&rows)?);
        }
        Ok(body)
    }

    fn describe(
        &self,
        histograms: &Histograms,
        body: &Body,
        whole: Tally,
        best: &Condition,
    ) -> TraceStep {
        let mut candidates = Vec::new();
        self.for_each_candidate(histograms, body, whole, |candidate| {
            candidates.push((self.condition(&candidate), candidate.tally))
        });
        let chosen = candidates.iter().position(|(condition, _)| condition == best).unwrap_or(0);
        TraceStep { class: self.class, earlier: body.clone(), candidates, chosen }
    }
}
