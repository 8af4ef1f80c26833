//! Cuts midway between k-means centres (Lloyd 1982, "Least squares quantization in PCM").
//!
//! Centres start evenly spaced from the least value to the greatest. Each round gives every value
//! to its nearest centre, the lower on ties, and moves the centres to their means. Empty clusters
//! are dropped.

use super::profile::{buckets, crowded, interpolate, mass};
use super::{Cell, Step};
use crate::Result;
use crate::engine::Engine;

const MAX_ROUNDS: usize = 10_000;

/// Running totals over the buckets. Sums are of distances from `origin` in units of `scale`, a
/// power of two, so that they neither overflow nor round whole numbers.
struct Totals<'a> {
    buckets: Vec<&'a Cell>,
    before: Vec<(f64, f64)>,
    origin: f64,
    scale: f64,
}

impl<'a> Totals<'a> {
    fn new(cells: &'a [Cell]) -> Self {
        let huge = cells[0].low.abs().max(cells[cells.len() - 1].high.abs()) > 1e280;
        let (origin, scale) = (cells[cells.len() / 2].low, if huge { 2f64.powi(64) } else { 1.0 });
        let mut before = vec![(0.0, 0.0)];
        for bucket in buckets(cells) {
            let (rows, sum) = before[before.len() - 1];
            let more: f64 =
                bucket.iter().map(|cell| cell.mass * (cell.mean() / scale - origin / scale)).sum();
            before.push((rows + mass(bucket), sum + more));
        }
        Self { buckets: buckets(cells).map(|bucket| &bucket[0]).collect(), before, origin, scale }
    }

    fn first_above(&self, cut: f64) -> usize {
        self.buckets.partition_point(|bucket| bucket.high <= cut)
    }

    /// The rows up to `cut` and their sum, taking a closed bucket as evenly filled.
    fn up_to(&self, cut: f64) -> (f64, f64) {
        let index = self.first_above(cut);
        let (rows, sum) = self.before[index];
        let Some(bucket) = self.buckets.get(index).filter(|bucket| bucket.low <= cut) else {
            return (rows, sum);
        };
        let part =
            (self.before[index + 1].0 - rows) * (cut - bucket.low) / (bucket.high - bucket.low);
        (
            rows + part,
            sum + part * (bucket.low.midpoint(cut) / self.scale - self.origin / self.scale),
        )
    }

    fn centres(&self, cuts: &[f64]) -> Vec<f64> {
        let mut edges = vec![(0.0, 0.0)];
        edges.extend(cuts.iter().chain(&[f64::INFINITY]).map(|&cut| self.up_to(cut)));
        let mean = |[start, end]: &[(f64, f64); 2]| {
            ((end.1 - start.1) / (end.0 - start.0) + self.origin / self.scale) * self.scale
        };
        edges.array_windows().filter(|[start, end]| end.0 > start.0).map(mean).collect()
    }
}

fn midpoints(centres: &[f64]) -> Vec<f64> {
    centres.array_windows().map(|&[lower, upper]| lower.midpoint(upper)).collect()
}

pub(super) fn between_centres(engine: &Engine, cells: &[Cell], bins: usize) -> Result<Step> {
    let (totals, mut wanted) = (Totals::new(cells), crowded(cells));
    let (low, high) = (cells[0].low, cells[cells.len() - 1].high);
    let start: Vec<f64> =
        (0..bins).map(|index| interpolate(low, high, index as f64 / (bins - 1) as f64)).collect();
    let mut cuts = midpoints(&start);
    for _ in 0..MAX_ROUNDS {
        engine.check()?;
        let moved = midpoints(&totals.centres(&cuts));
        if std::mem::replace(&mut cuts, moved) == cuts {
            break;
        }
    }
    for &cut in &cuts {
        let index = totals.first_above(cut);
        if totals.buckets.get(index).is_some_and(|bucket| bucket.low <= cut) {
            // The cut will shift a little once the bucket is open, so open its neighbours too.
            let near = totals.buckets.iter().skip(index.saturating_sub(1)).take(3);
            wanted.extend(near.filter(|bucket| bucket.is_closed()).map(|bucket| bucket.low));
        }
    }
    Ok(Step::Points(cuts).unless_open(wanted))
}
