//! Grows one rule by adding the best test, again and again.
//!
//! Equal tests go to the one that covers more of the class, then the leftmost column, then the
//! first level or lowest threshold.

use std::cell::RefCell;

use super::grid::{Histograms, Tally, Target};
use super::recount::Recounter;
use super::{Grid, Pruning, Test, Values, test};
use crate::Result;
use crate::oner::Criterion;
use crate::statistics::signed_chi_squared;

/// A column of more levels than this gets no "is not" tests, which would be hard to check.
const MAX_NEGATED_LEVELS: usize = 32;

#[derive(Clone, Copy)]
pub struct Options {
    pub criterion: Criterion,
    pub pruning: Option<Pruning>,
    pub min_coverage: usize,
    pub max_conditions: usize,
    pub max_rules: usize,
    /// PRISM's own tests. Otherwise "is not" is a test too, and thresholds sit mid-gap.
    pub textbook: bool,
}

/// Every candidate of one step with its `p` and `t`, and the one chosen.
pub struct TraceStep {
    pub class: usize,
    pub earlier: Vec<Test>,
    pub candidates: Vec<(Test, f64, f64)>,
    pub chosen: Test,
}

#[derive(Clone, Copy)]
enum Kind {
    Is,
    IsNot,
    AtMost,
    Above,
    Missing,
}

/// A test that is cheap to copy while candidates are compared.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub column: usize,
    kind: Kind,
    code: u32,
    pub tally: Tally,
}

pub(super) struct Grower<'a> {
    pub grid: &'a Grid<'a>,
    pub target: Target,
    pub class: usize,
    pub options: Options,
    recounter: RefCell<Recounter>,
}

impl<'a> Grower<'a> {
    pub fn new(grid: &'a Grid<'a>, class: usize, options: Options) -> Self {
        Self { grid, target: grid.target(class), class, options, recounter: RefCell::default() }
    }

    pub fn histograms(&self, rows: &[u64]) -> Result<Histograms> {
        self.recounter.borrow_mut().count(self.grid, rows, &self.target.groups)
    }

    pub fn test(&self, candidate: &Candidate) -> Test {
        let (code, levels) = (candidate.code, self.grid.columns[candidate.column].levels as u32);
        let values = match candidate.kind {
            Kind::Is => Values::Range(code, code),
            Kind::IsNot => Values::of((0..levels).filter(|&other| other != code).collect()),
            Kind::AtMost => Values::Range(0, code),
            Kind::Above => Values::Range(code + 1, levels - 1),
            Kind::Missing => Values::NONE,
        };
        Test { column: candidate.column, values, missing: matches!(candidate.kind, Kind::Missing) }
    }

    /// Shows `visit` each test that could follow `tests`, given the counts of their rows.
    pub fn for_each_candidate(
        &self,
        histograms: &Histograms,
        tests: &[Test],
        whole: Tally,
        mut visit: impl FnMut(Candidate),
    ) {
        let (textbook, least) = (self.options.textbook, self.options.min_coverage.max(1) as f64);
        let mut filled = Vec::new();
        for (column, (shape, counts)) in self.grid.columns.iter().zip(histograms).enumerate() {
            // PRISM may name a level that all the rows have, once for each column.
            let must_narrow =
                shape.ordered || !textbook || tests.iter().any(|test| test.column == column);
            let mut offer = |kind, code, tally: Tally| {
                if tally.rows >= least && (tally.rows < whole.rows || !must_narrow) {
                    visit(Candidate { column, kind, code, tally });
                }
            };
            let (present, missing) = counts.split_at(shape.levels * self.target.groups.len());
            self.target.weigh_levels(present, &mut filled);
            let missing = self.target.weigh(missing.iter().copied());
            let (known, mut below) = (whole - missing, Tally::default());
            for (place, &(code, tally)) in filled.iter().enumerate() {
                if !shape.ordered {
                    offer(Kind::Is, code, tally);
                } else if (code as usize) < shape.levels - 1 {
                    let next =
                        filled.get(place + 1).filter(|_| !textbook).map_or(code + 1, |next| next.0);
                    below = below + tally;
                    offer(Kind::AtMost, code.midpoint(next - 1), below);
                    offer(Kind::Above, code.midpoint(next - 1), known - below);
                }
            }
            if !textbook && !shape.ordered && filled.len() > 2 && shape.levels <= MAX_NEGATED_LEVELS
            {
                filled.iter().for_each(|&(code, tally)| offer(Kind::IsNot, code, known - tally));
            }
            offer(Kind::Missing, 0, missing);
        }
    }

    /// The candidate of most merit among those that cover some of the class.
    pub fn best(
        &self,
        histograms: &Histograms,
        tests: &[Test],
        whole: Tally,
        merit: impl Fn(&Candidate) -> f64,
    ) -> Option<(Candidate, f64)> {
        let mut best: Option<(Candidate, f64)> = None;
        self.for_each_candidate(histograms, tests, whole, |candidate| {
            if candidate.tally.hits > 1e-12 * whole.hits {
                let merit = merit(&candidate);
                let beats = |(leader, best): (Candidate, f64)| {
                    let margin = 1e-14 * best.abs();
                    merit > best + margin
                        || merit >= best - margin && candidate.tally.hits > leader.tally.hits
                };
                if merit > f64::NEG_INFINITY && best.is_none_or(beats) {
                    best = Some((candidate, merit));
                }
            }
        });
        best
    }

    pub fn merit(&self, part: Tally, whole: Tally) -> f64 {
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

    /// Extends `tests`, which cover `rows` with the given counts, until the rule is pure, no test
    /// is left, or `is_worth_adding` turns the best one down.
    pub fn grow(
        &self,
        (mut tests, rows, histograms): (Vec<Test>, &[u64], &Histograms),
        mut is_worth_adding: impl FnMut(&[Test], &Histograms, Tally, &Candidate) -> bool,
    ) -> Result<Vec<Test>> {
        let (mut whole, mut rows, mut narrowed) = (self.target.tally(rows), rows.to_vec(), None);
        while tests.len() < self.options.max_conditions {
            let histograms = narrowed.as_ref().unwrap_or(histograms);
            let Some((best, _)) = self
                .best(histograms, &tests, whole, |candidate| self.merit(candidate.tally, whole))
            else {
                break;
            };
            if !is_worth_adding(&tests, histograms, whole, &best) {
                break;
            }
            let test = self.test(&best);
            rows = self.grid.passing(&rows, &test);
            test::add(&mut tests, test);
            whole = best.tally;
            if whole.is_pure() {
                break;
            }
            narrowed = Some(self.histograms(&rows)?);
        }
        Ok(tests)
    }
}

/// Takes the counts of some rows out of the counts of a set that held them.
pub(super) fn subtract(histograms: &mut Histograms, removed: &Histograms) {
    for (counts, removed) in histograms.iter_mut().zip(removed) {
        counts.iter_mut().zip(removed).for_each(|(count, removed)| *count -= removed);
    }
}
