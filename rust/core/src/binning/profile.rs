//! What is known so far about a column: sorted buckets, with their rows of each class.

use super::probe::{Detail, Finding, Probe, Span};
use super::{Binning, Method, single_cut};
use crate::summary::Summary;

/// The rows of one class in one bucket. Cells of a bucket are neighbours and share its range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    /// The least and greatest values in the bucket, of any class.
    pub low: f64,
    pub high: f64,
    /// The weight of the cell's rows.
    pub mass: f64,
    /// Where their mean lies, from 0 at `low` to 1 at `high`.
    pub centre: f32,
    pub class: u16,
}

impl Cell {
    pub fn of_value(value: f64, class: u16, mass: f64) -> Self {
        Self { low: value, high: value, mass, centre: 0.0, class }
    }

    /// Whether the bucket hides more than one value.
    pub fn is_closed(&self) -> bool {
        self.low < self.high
    }

    pub fn mean(&self) -> f64 {
        interpolate(self.low, self.high, self.centre as f64)
    }
}

/// The point a given share of the way from `low` to `high`, without overflow.
pub(super) fn interpolate(low: f64, high: f64, share: f64) -> f64 {
    let width = high - low;
    let point =
        if width.is_finite() { low + width * share } else { low * (1.0 - share) + high * share };
    point.max(low).min(high)
}

pub(super) fn buckets(cells: &[Cell]) -> impl DoubleEndedIterator<Item = &[Cell]> {
    cells.chunk_by(|left, right| left.low == right.low)
}

pub(super) fn mass(cells: &[Cell]) -> f64 {
    cells.iter().map(|cell| cell.mass).sum()
}

/// Closed buckets so full that their means would blur the column's shape, as outliers cause.
pub(super) fn crowded(cells: &[Cell]) -> Vec<f64> {
    let limit = mass(cells) / 64.0;
    buckets(cells)
        .filter(|bucket| bucket[0].is_closed() && mass(bucket) > limit)
        .map(|bucket| bucket[0].low)
        .collect()
}

#[derive(Default)]
pub(super) struct Profile {
    pub cells: Vec<Cell>,
    pub low: f64,
    pub high: f64,
    pub rows: f64,
    /// Whether closed buckets may be wider than their values.
    is_loose: bool,
    passes: usize,
    /// The rows in the buckets that the last probe opened.
    last_opened: f64,
}

impl Profile {
    /// Up to this many rows are sorted at once.
    const SMALL: f64 = 4096.0;

    pub fn new(summary: &Summary, unit: f64) -> Self {
        let (low, high, rows) = (summary.low, summary.high, summary.finite as f64 * unit);
        let cells = vec![Cell { low, high, mass: rows, centre: 0.5, class: 0 }];
        Self { cells, low, high, rows, is_loose: false, passes: 0, last_opened: f64::INFINITY }
    }

    pub fn of_values(cells: Vec<Cell>) -> Self {
        Self { cells, ..Self::default() }
    }

    /// The buckets that must be opened before any method reads the profile.
    pub fn unfinished(&self) -> Vec<f64> {
        let cells = if self.is_unread() || self.is_loose { &self.cells[..] } else { &[] };
        buckets(cells).filter(|bucket| bucket[0].is_closed()).map(|bucket| bucket[0].low).collect()
    }

    /// The rows of each class in each bin, and last none that is missing. No cut may divide a bucket.
    pub fn count(&self, cuts: &[f64], weights: &[f64]) -> Vec<u32> {
        let (mut table, mut bin) = (vec![0; (cuts.len() + 2) * weights.len()], 0);
        for cell in &self.cells {
            bin += cuts[bin..].iter().take_while(|&&cut| cut < cell.low).count();
            let class = cell.class as usize;
            table[bin * weights.len() + class] += (cell.mass / weights[class]).round() as u32;
        }
        table
    }

    fn is_unread(&self) -> bool {
        self.passes == 0
    }

    /// A probe that opens the buckets that start at the `wanted` values: into finer buckets
    /// while they are full, and into single values once they hold few rows.
    pub fn probe(&mut self, mut wanted: Vec<f64>, binning: &Binning) -> Probe {
        if self.is_unread() && binning.seeks_single_cut() && self.rows > 4.0 * Self::SMALL {
            let slots = (self.rows / 16.0).min((1 << 17) as f64) as u32;
            return Probe {
                spans: vec![Span { low: self.low, high: self.high, slots }],
                detail: Detail::Counts,
            };
        }
        wanted.sort_unstable_by(f64::total_cmp);
        let is_wanted =
            |bucket: &&[Cell]| wanted.binary_search_by(|low| low.total_cmp(&bucket[0].low)).is_ok();
        let rows_of = |cell: &Cell| match binning.weights[cell.class as usize] {
            weight if self.is_unread() || weight == 0.0 => cell.mass,
            weight => cell.mass / weight * binning.unit,
        };
        let opened: Vec<(Cell, f64)> = buckets(&self.cells)
            .filter(is_wanted)
            .map(|bucket| (bucket[0], bucket.iter().map(rows_of).sum()))
            .collect();
        let rows: f64 = opened.iter().map(|(_, rows)| rows).sum();
        let few = rows <= (self.rows / 48.0).clamp(Self::SMALL, 250_000.0);
        // On few rows, k-means stalls at points that depend on single values.
        let few = few || binning.method == Method::Clusters && self.rows <= 200_000.0;
        // Values spread over many magnitudes, or a method that needs them all, defeat splitting.
        let stalled = self.passes >= 3 && rows > 0.7 * self.last_opened || self.passes >= 8;
        let sweeping =
            binning.method == Method::Holte && self.passes > 0 && rows <= self.sweep_rows();
        self.last_opened = rows;
        let finest = if binning.method == Method::Optimal { 32_768 } else { 8192 }
            << (2 * self.passes.min(1));
        let slots = (rows / 8.0).min((finest / binning.weights.len().max(2)) as f64).max(256.0);
        let span = |&(cell, count): &(Cell, f64)| Span {
            low: cell.low,
            high: cell.high,
            slots: ((slots * count / rows) as u32).clamp(4, 1 << 15),
        };
        let detail = match binning.method {
            _ if few || stalled || sweeping => Detail::Values,
            Method::Clusters | Method::Naive | Method::Logreg | Method::InfoGain => Detail::Means,
            _ => Detail::Extents,
        };
        Probe { spans: opened.iter().map(span).collect(), detail }
    }

    /// The rows that a method which visits every value may hold at once.
    pub fn sweep_rows(&self) -> f64 {
        (self.rows / 4.0).clamp(Self::SMALL, 1e6)
    }

    /// Replaces the buckets that a probe opened with what it found in them.
    pub fn refine(&mut self, probe: &Probe, finding: Finding, weights: &[f64]) {
        self.passes += 1;
        self.is_loose = probe.detail == Detail::Counts;
        if self.is_loose {
            self.cells = single_cut::narrow(&probe.spans[0], &finding.counts, weights);
            return;
        }
        let mut found = finding.into_cells(probe, weights);
        let mut spans = probe.spans.iter().peekable();
        self.cells.retain(|cell| {
            while spans.next_if(|span| span.low < cell.low).is_some() {}
            spans.peek().is_none_or(|span| span.low != cell.low)
        });
        // Both lists are sorted, so merge them from the back, in place.
        let (mut kept, mut fresh) = (self.cells.len(), found.len());
        found.extend_from_slice(&self.cells);
        while kept > 0 {
            let take_fresh = fresh > 0 && found[fresh - 1].low > self.cells[kept - 1].low;
            found[kept + fresh - 1] =
                if take_fresh { found[fresh - 1] } else { self.cells[kept - 1] };
            *if take_fresh { &mut fresh } else { &mut kept } -= 1;
        }
        self.cells = found;
    }
}
