//! PRISM (Cendrowska 1987, "PRISM: an algorithm for inducing modular rules").
//!
//! For each class in order, starting from all rows: grow a rule until it is pure or no test is
//! left, remove the rows that it covers, and repeat while rows of the class remain.

use super::grid::{Histograms, Tally};
use super::grow::{Candidate, Grower, subtract};
use super::{Grid, Options, Rule, Test, TraceStep};
use crate::{Result, bits};

/// Stops at `max_rules` rules. Steps are added to `trace` until it holds `max_trace`.
pub fn prism(
    grid: &Grid,
    options: Options,
    trace: &mut Vec<TraceStep>,
    max_trace: usize,
) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    grid.engine.plan(bits::count(&grid.every_row()));
    for class in 0..grid.class_rows.len() {
        let (grower, mut rows) = (Grower::new(grid, class, options), grid.every_row());
        let mut histograms = grower.histograms(&rows)?;
        while rules.len() < options.max_rules
            && bits::count_common(&rows, &grid.class_rows[class]) > 0
        {
            let mut tests = grower.grow(
                (Vec::new(), &rows, &histograms),
                |tests, histograms, whole, best| {
                    if trace.len() < max_trace {
                        trace.push(describe(&grower, tests, histograms, whole, best));
                    }
                    !whole.is_pure()
                },
            )?;
            if let Some(pruning) = options.pruning {
                pruning.apply(grid, &grower.target, &rows, &mut tests);
            }
            // A rule without a condition would say no more than the default does.
            if tests.is_empty() {
                break;
            }
            let covered = grid.covered(&rows, &tests);
            grid.engine.advance(bits::count_common(&covered, &grid.class_rows[class]));
            subtract(&mut histograms, &grower.histograms(&covered)?);
            bits::subtract(&mut rows, &covered);
            rules.push(Rule { tests, class });
        }
    }
    Ok(rules)
}

fn describe(
    grower: &Grower,
    tests: &[Test],
    histograms: &Histograms,
    whole: Tally,
    best: &Candidate,
) -> TraceStep {
    let mut candidates = Vec::new();
    grower.for_each_candidate(histograms, tests, whole, |candidate| {
        candidates.push((grower.test(&candidate), candidate.tally.hits, candidate.tally.mass))
    });
    TraceStep {
        class: grower.class,
        earlier: tests.to_vec(),
        candidates,
        chosen: grower.test(best),
    }
}
