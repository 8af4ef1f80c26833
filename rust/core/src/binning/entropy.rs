//! Entropy splits (Fayyad and Irani 1993, "Multi-interval discretization of continuous-valued
//! attributes for classification learning").
//!
//! The best cut leaves the least class entropy on its two sides; the lowest wins ties. `mdlp`
//! splits both sides again for as long as a cut saves more than it costs to describe.

use super::profile::buckets;
use super::{Cell, Step};
use crate::Result;
use crate::engine::Engine;
use crate::statistics::{information, x_ln_x};

pub(super) struct Split {
    /// The first cell above the cut.
    pub index: usize,
    /// Rows times entropy, summed over both sides.
    cost: f64,
}

/// One side of a moving cut.
struct Side {
    masses: Vec<f64>,
    terms: Vec<f64>,
    total: f64,
    sum_of_terms: f64,
}

impl Side {
    fn new(cells: &[Cell], classes: usize) -> Self {
        let mut masses = vec![0.0; classes];
        cells.iter().for_each(|cell| masses[cell.class as usize] += cell.mass);
        let terms: Vec<f64> = masses.iter().map(|&mass| x_ln_x(mass)).collect();
        Self { total: masses.iter().sum(), sum_of_terms: terms.iter().sum(), masses, terms }
    }

    fn add(&mut self, class: u16, mass: f64) {
        let class = class as usize;
        self.masses[class] += mass;
        self.total += mass;
        let term = x_ln_x(self.masses[class]);
        self.sum_of_terms += term - std::mem::replace(&mut self.terms[class], term);
    }

    fn cost(&self) -> f64 {
        x_ln_x(self.total) - self.sum_of_terms
    }

    /// No row of a cell adds less than the logarithm of this to the side's cost.
    fn least_surprise(&self, cell: &Cell) -> f64 {
        (self.total + cell.mass) / (self.masses[cell.class as usize] + cell.mass)
    }

    fn classes_present(&self) -> f64 {
        self.masses.iter().filter(|&&mass| mass > 0.0).count() as f64
    }

    fn entropy(&self) -> f64 {
        information(self.masses.iter().copied()) / self.total
    }
}

/// The best cut between buckets. Adds to `wanted` each closed bucket that could hide a cut as
/// good, with the most that it could save, unless that cut would cost more than `ceiling`.
pub(super) fn best_split(
    cells: &[Cell],
    classes: usize,
    ceiling: f64,
    wanted: &mut Vec<(f64, f64)>,
) -> Option<Split> {
    let (mut below, mut above) = (Side::new(&[], classes), Side::new(cells, classes));
    let tolerance = 1e-11 * above.total;
    let (mut best, mut bounds): (Option<Split>, _) = (None, Vec::new());
    let (mut index, mut cost_below) = (0, 0.0);
    for bucket in buckets(cells) {
        bucket.iter().for_each(|cell| above.add(cell.class, -cell.mass));
        let cost_above = above.cost();
        if bucket[0].is_closed() && (bucket.len() > 1 || bucket.len() == cells.len()) {
            let least = |cell: &Cell| {
                cell.mass * below.least_surprise(cell).min(above.least_surprise(cell)).max(1.0).ln()
            };
            bounds.push((
                cost_below + cost_above + bucket.iter().map(least).sum::<f64>(),
                bucket[0].low,
            ));
        }
        bucket.iter().for_each(|cell| below.add(cell.class, cell.mass));
        (index, cost_below) = (index + bucket.len(), below.cost());
        let cost = cost_below + cost_above;
        if index < cells.len() && best.as_ref().is_none_or(|best| cost < best.cost - tolerance) {
            best = Some(Split { index, cost });
        }
    }
    let limit = best.as_ref().map_or(ceiling, |best| best.cost.min(ceiling)) + tolerance;
    if bounds.iter().any(|&(bound, _)| bound <= limit) {
        // Near misses are opened too, since a shift in an earlier cut may soon need them.
        let close = bounds.iter().filter(|&&(bound, _)| bound <= limit + 2.0);
        wanted.extend(close.map(|&(bound, low)| (low, limit - bound)));
    }
    best
}

/// With a `slack`, no bucket is opened that could save less than that share of the entropy left.
pub(super) fn split_recursively(
    engine: &Engine,
    cells: &[Cell],
    classes: usize,
    slack: Option<f64>,
) -> Result<Step> {
    let (mut gaps, mut wanted, mut pending) = (Vec::new(), Vec::new(), vec![cells]);
    let mut left = Side::new(cells, classes).cost();
    while let Some(cells) = pending.pop() {
        engine.check()?;
        let whole = Side::new(cells, classes);
        let present = whole.classes_present();
        if present < 2.0 {
            continue;
        }
        let ln_labellings = present * 3f64.ln() + (-2.0 * 3f64.powf(-present)).ln_1p();
        let ceiling = whole.cost() - (whole.total - 1.0).max(1.0).ln() - ln_labellings
            + present * whole.entropy();
        let Some(split) = best_split(cells, classes, ceiling, &mut wanted) else {
            continue;
        };
        let (below, above) = cells.split_at(split.index);
        let description = |cells| {
            let side = Side::new(cells, classes);
            side.classes_present() * side.entropy()
        };
        if split.cost + description(below) + description(above) < ceiling {
            gaps.push((below[below.len() - 1].high, above[0].low));
            left -= whole.cost() - split.cost;
            pending.extend([below, above]);
        }
    }
    if let Some(slack) = slack {
        // Repeated rows make chance look like signal, and each pass would find more of it.
        let has_room = gaps.len() < 100 + 2 * classes;
        wanted.retain(|&(_, saving)| has_room && saving >= slack * left);
    }
    Ok(Step::Gaps(gaps).unless_open(wanted.into_iter().map(|(low, _)| low).collect()))
}
