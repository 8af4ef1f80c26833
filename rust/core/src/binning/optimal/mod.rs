//! At most `bins` intervals that classify the most rows correctly, by dynamic programming
//! (Fulton, Kasif and Salzberg 1995, "Efficient algorithms for finding multi-way splits").
//!
//! Going up the values, keep the best total for each number of cuts and class of the last
//! interval. Ties go to the fewest cuts, then the highest. A closed bucket is opened only if a cut
//! inside it could match the best total, even were all of its rows then right.

mod between_buckets;

use super::profile::{buckets, mass};
use super::{Cell, Step};
use crate::Result;
use crate::engine::Engine;
use between_buckets::between_buckets;

/// The most bounds that are kept, for all the closed buckets together. Past that, all are opened.
const MAX_BOUNDS: usize = 1 << 21;

/// The best total with a given number of cuts, and the best that ends in another class.
#[derive(Clone, Copy, Default)]
struct Leaders {
    best: f64,
    class: u16,
    runner_up: f64,
}

impl Leaders {
    fn offer(&mut self, total: f64, class: u16) {
        if class == self.class {
            self.best = self.best.max(total);
        } else if total > self.best {
            *self = Self { best: total, class, runner_up: self.best };
        } else {
            self.runner_up = self.runner_up.max(total);
        }
    }

    /// The best total of two parts whose classes differ where they meet.
    fn join(&self, other: &Self) -> f64 {
        if self.class != other.class {
            self.best + other.best
        } else {
            (self.best + other.runner_up).max(self.runner_up + other.best)
        }
    }
}

fn may_hide_a_cut(bucket: &[Cell]) -> bool {
    bucket[0].is_closed() && bucket.len() > 1
}

/// Upper bounds on the totals with under `layers` cuts, shown to `visit` just before each
/// bucket that may hide a cut.
fn bound_totals<'a>(
    engine: &Engine,
    buckets: impl Iterator<Item = &'a [Cell]>,
    (classes, layers): (usize, usize),
    mut visit: impl FnMut(&[Cell], &[Leaders]),
) -> Result<()> {
    let mut totals = vec![0.0; layers * classes];
    let mut leaders = vec![Leaders::default(); layers];
    // What any class can start from in each layer, because a cut has just been spent.
    let mut floors = vec![0.0f64; layers];
    for bucket in buckets {
        engine.check()?;
        let hidden = if may_hide_a_cut(bucket) { mass(bucket) } else { 0.0 };
        if hidden > 0.0 {
            visit(bucket, &leaders);
        }
        for cuts in (0..layers).rev() {
            let with_one_fewer = leaders.get(cuts.wrapping_sub(1)).map(|fewer| fewer.best);
            let floor = floors[cuts].max(with_one_fewer.unwrap_or(0.0));
            for cell in bucket {
                let total = &mut totals[cuts * classes + cell.class as usize];
                *total = floor.max(*total) + cell.mass;
                leaders[cuts].offer(*total, cell.class);
            }
            if let Some(total) = with_one_fewer {
                floors[cuts] = floor.max(total + hidden);
                leaders[cuts].best = leaders[cuts].best.max(floors[cuts]);
                leaders[cuts].runner_up = leaders[cuts].runner_up.max(floors[cuts]);
            }
        }
    }
    Ok(())
}

pub(super) fn most_correct(
    engine: &Engine,
    cells: &[Cell],
    classes: usize,
    bins: usize,
) -> Result<Step> {
    let closed: Vec<f64> = buckets(cells)
        .filter(|bucket| may_hide_a_cut(bucket))
        .map(|bucket| bucket[0].low)
        .collect();
    if closed.len() * bins > MAX_BOUNDS {
        return Ok(Step::Open(closed));
    }
    let tolerance = 1e-11 * mass(cells);
    let (best, gaps) = between_buckets(engine, cells, classes, bins, tolerance)?;
    let (mut from_below, mut wanted, layers) = (Vec::new(), Vec::new(), bins - 1);
    if closed.is_empty() {
        return Ok(Step::Gaps(gaps));
    }
    bound_totals(engine, buckets(cells), (classes, layers), |_, leaders| {
        from_below.extend_from_slice(leaders)
    })?;
    let mut from_below = from_below.chunks(layers).rev();
    bound_totals(engine, buckets(cells).rev(), (classes, layers), |bucket, above| {
        let below = from_below.next().unwrap_or_default();
        let one_inside =
            below.iter().zip(above.iter().rev()).map(|(below, above)| below.join(above));
        let more_inside = below
            .iter()
            .zip(above.iter().rev().skip(1))
            .map(|(below, above)| below.best + above.best);
        if one_inside.chain(more_inside).fold(0.0, f64::max) + mass(bucket) >= best - tolerance {
            wanted.push(bucket[0].low);
        }
    })?;
    Ok(Step::Gaps(gaps).unless_open(wanted))
}
