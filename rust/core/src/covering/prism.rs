//! PRISM (Cendrowska 1987, "PRISM: an algorithm for inducing modular rules").
//!
//! For each class in order, starting from all rows: grow a rule until it is pure or no test is
//! left, remove the rows that it covers, and repeat while rows of the class remain.

use super::grow::Grower;
use super::{Grid, Options, TraceStep};
use crate::rules::Rule;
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
    for (class, members) in grid.class_rows.iter().enumerate() {
        let grower = Grower { grid, target: grid.target(class), class, options };
        let mut rows = grid.every_row();
        let mut histograms = grower.histograms(&rows)?;
        while rules.len() < options.max_rules && bits::count_common(&rows, members) > 0 {
            let mut body = grower.grow((&rows, &histograms), (trace, max_trace))?;
            if let Some(pruning) = options.pruning {
                pruning.apply_on_grid(grid, &grower.target, &rows, &mut body);
            }
            // A rule without a condition would say no more than the default does.
            if body.is_empty() {
                break;
            }
            let covered = grid.covered(&rows, &body);
            grid.engine.advance(bits::count_common(&covered, members));
            for (counts, removed) in histograms.iter_mut().zip(grower.histograms(&covered)?) {
                counts.iter_mut().zip(removed).for_each(|(count, removed)| *count -= removed);
            }
            bits::subtract(&mut rows, &covered);
            rules.push(Rule { body, class });
        }
    }
    Ok(rules)
}
