//! One scan of a whole sample by itself, so that tests can check it against plain Python.

use super::charge::Tariff;
use super::grow::residuals;
use super::histogram::{Histogram, RowValues};
use super::merit::{Entropy, Newton};
use super::part::Part;
use super::scan::{Scope, best_conditions};
use super::table::{Sample, Table};
use crate::Result;
use crate::engine::Engine;
use crate::rules::Condition;

/// For each column that has one, the condition that tells most about the class and its gain,
/// with nothing charged. This is the first step of every search.
pub fn best_single_conditions(
    engine: &Engine,
    sample: &Sample,
    by_residuals: bool,
) -> Result<Vec<(Condition, f64)>> {
    let table = Table::new(engine, sample)?;
    let (part, tariff) = (Part::whole(&table), Tariff::flat(&table, 0.0, 0.0));
    let scope = Scope { intervals: false, ..Scope::new(&table, &tariff) };
    let picks = if by_residuals {
        let values = residuals(&part, 0, |_| part.prior[0]);
        let histogram = Histogram::new(&table, &values, &part.rows);
        best_conditions(
            scope,
            &Newton { base: (histogram.whole[0], histogram.whole[1]) },
            &histogram,
            usize::MAX,
        )
    } else {
        let values = RowValues::of_classes(&part, part.classes(), |class| class);
        best_conditions(scope, &Entropy, &Histogram::new(&table, &values, &part.rows), usize::MAX)
    };
    Ok(picks.into_iter().map(|pick| (pick.condition, pick.gain)).collect())
}
