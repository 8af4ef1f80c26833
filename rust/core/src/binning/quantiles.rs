//! Equal widths, and equal counts by the linear definition of a quantile (Hyndman and Fan's 7).

use super::profile::{buckets, interpolate, mass};
use super::{Cell, Step};

pub(super) fn equal_widths(low: f64, high: f64, bins: usize) -> Vec<f64> {
    (1..bins).map(|bin| interpolate(low, high, bin as f64 / bins as f64)).collect()
}

pub(super) fn equal_counts(cells: &[Cell], bins: usize) -> Step {
    let mut rows = 0.0;
    let ends: Vec<(f64, &Cell)> = buckets(cells)
        .map(|bucket| {
            rows += mass(bucket);
            (rows, &bucket[0])
        })
        .collect();
    let mut wanted = Vec::new();
    let mut value_at = |rank: f64| {
        let (_, cell) = ends[ends.partition_point(|&(end, _)| end <= rank).min(ends.len() - 1)];
        if cell.is_closed() {
            wanted.push(cell.low);
        }
        cell.low
    };
    let quantile = |bin: usize| {
        let rank = (rows - 1.0) * bin as f64 / bins as f64;
        interpolate(value_at(rank.floor()), value_at(rank.ceil()), rank.fract())
    };
    Step::Points((1..bins).map(quantile).collect()).unless_open(wanted)
}
