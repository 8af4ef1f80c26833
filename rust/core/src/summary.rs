//! The first pass over a numeric column: its range, its gaps, and its values if they are few.

use fearless_simd::prelude::*;

use crate::Result;
use crate::column::{Labels, Numbers, TILE};
use crate::engine::Engine;

/// Describes the rows that take part in a fit. Summaries of blocks merge exactly.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    /// The least and greatest finite values; `low > high` if there is none.
    pub low: f64,
    pub high: f64,
    /// The masses of the finite, missing and infinite values.
    pub finite: u64,
    pub missing: u64,
    pub infinite: u64,
    /// The distinct finite values in order, unless there are too many.
    pub values: Option<Vec<f64>>,
}

impl Default for Summary {
    fn default() -> Self {
        let (low, high) = (f64::INFINITY, f64::NEG_INFINITY);
        Self { low, high, finite: 0, missing: 0, infinite: 0, values: Some(Vec::new()) }
    }
}

impl Summary {
    pub fn merge(&mut self, other: Summary, max_values: usize) {
        // Adding zero makes -0 and 0 one value, whichever came first.
        self.low = self.low.min(other.low) + 0.0;
        self.high = self.high.max(other.high) + 0.0;
        self.finite += other.finite;
        self.missing += other.missing;
        self.infinite += other.infinite;
        match other.values {
            Some(values) => self.note_values(&values, max_values),
            None => self.values = None,
        }
    }

    /// `values` are NaN in the rows that take no part.
    fn add(&mut self, values: &[f64], tile: &TileRows, max_values: usize) {
        let mut extent = vectorised!(simd => extent_if_finite(simd, values));
        let mut counts = [values.len(), 0];
        if extent.is_none() {
            extent = Some(vectorised!(simd => finite_extent(simd, values)));
            counts = vectorised!(_ => [
                values.iter().filter(|value| value.is_finite()).count(),
                values.iter().filter(|value| value.is_nan()).count(),
            ]);
        }
        let ((low, high), [finite, missing]) = (extent.unwrap_or_default(), counts);
        self.low = self.low.min(low) + 0.0;
        self.high = self.high.max(high) + 0.0;
        let (finite_mass, infinite_mass) = match tile.labels.weights {
            None => (finite as u64, (values.len() - finite - missing) as u64),
            Some(_) if finite + tile.skipped == values.len() => (tile.mass, 0),
            Some(weights) => vectorised!(_ => {
                (mass_where(values, weights, f64::is_finite), mass_where(values, weights, f64::is_infinite))
            }),
        };
        self.finite += finite_mass;
        self.infinite += infinite_mass;
        self.missing += tile.mass - finite_mass - infinite_mass;
        if self.values.as_ref().is_some_and(|known| !explains(known, values, finite)) {
            self.note_values(values, max_values);
        }
    }

    fn note_values(&mut self, values: &[f64], max_values: usize) {
        let Some(known) = &mut self.values else { return };
        let mut recent = [f64::NAN.to_bits(); 512];
        for &value in values {
            let slot =
                &mut recent[(value.to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 55) as usize];
            if std::mem::replace(slot, value.to_bits()) == value.to_bits() || !value.is_finite() {
                continue;
            }
            let place = known.partition_point(|&other| other < value);
            if known.get(place) != Some(&value) {
                if known.len() >= max_values {
                    self.values = None;
                    return;
                }
                known.insert(place, value + 0.0);
            }
        }
    }
}

/// The labels of a tile, how many of its rows take no part, and the mass of the others.
struct TileRows<'a> {
    labels: Labels<'a>,
    skipped: usize,
    mass: u64,
}

impl<'a> TileRows<'a> {
    fn new(labels: Labels<'a>) -> Self {
        let (skipped, skip) = (skipped_rows(labels), labels.classes as u16);
        let mass = labels.weights.map_or((labels.rows() - skipped) as u32, |weights| {
            let rows = weights.iter().zip(labels.codes);
            vectorised!(_ => rows.map(|(&weight, &class)| weight * (class != skip) as u32).sum())
        });
        Self { labels, skipped, mass: mass as u64 }
    }
}

#[inline(always)]
fn mass_where(values: &[f64], weights: &[u32], test: impl Fn(f64) -> bool) -> u64 {
    values.iter().zip(weights).map(|(&value, &weight)| weight as u64 * test(value) as u64).sum()
}

/// A quick proof that a tile brings no new value, for flags and other tiny ranges.
fn explains(known: &[f64], values: &[f64], finite: usize) -> bool {
    let matches =
        |&known: &f64| vectorised!(_ => values.iter().filter(|&&value| value == known).count());
    known.len() <= 8 && known.iter().map(matches).sum::<usize>() == finite
}

/// The range of a tile in which every value is finite: the usual case, at memory speed.
#[inline(always)]
fn extent_if_finite<S: Simd>(simd: S, values: &[f64]) -> Option<(f64, f64)> {
    use fearless_simd::f64x8;
    let (whole, []) = values.as_chunks::<8>() else { return None };
    let (mut low, mut high) = (f64x8::splat(simd, f64::MAX), f64x8::splat(simd, f64::MIN));
    let mut sum = f64x8::splat(simd, 0.0);
    for chunk in whole {
        let x = f64x8::from_slice(simd, chunk);
        (low, high, sum) = (low.min(x), high.max(x), sum + x);
    }
    sum.reduce_sum().is_finite().then(|| (low.reduce_min(), high.reduce_max()))
}

#[inline(always)]
fn finite_extent<S: Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    use fearless_simd::f64x8;
    let (whole, rest) = values.as_chunks::<8>();
    let mut padded = [f64::NAN; 8];
    padded[..rest.len()].copy_from_slice(rest);
    let (top, bottom) = (f64x8::splat(simd, f64::INFINITY), f64x8::splat(simd, f64::NEG_INFINITY));
    let (mut low, mut high) = (top, bottom);
    for chunk in whole.iter().chain([&padded]) {
        let x = f64x8::from_slice(simd, chunk);
        let finite = x.abs().simd_lt(top);
        (low, high) = (low.min(finite.select(x, top)), high.max(finite.select(x, bottom)));
    }
    (low.reduce_min(), high.reduce_max())
}

/// Copies `values` with NaN in the rows that take no part.
pub(crate) fn blank_skipped<'a>(
    values: &[f64],
    labels: Labels,
    out: &'a mut Vec<f64>,
) -> &'a [f64] {
    out.resize(values.len(), 0.0);
    let skip = labels.classes as u16;
    vectorised!(_ => for ((slot, &value), &class) in out.iter_mut().zip(values).zip(labels.codes) {
        *slot = if class == skip { f64::NAN } else { value };
    });
    out
}

pub(crate) fn skipped_rows(labels: Labels) -> usize {
    debug_assert!(labels.rows() <= TILE);
    let skip = labels.classes as u16;
    vectorised!(_ => labels.codes.iter().fold(0u16, |sum, &class| sum + (class == skip) as u16))
        as usize
}

pub fn summarise(
    engine: &Engine,
    columns: &[&dyn Numbers],
    labels: Labels,
    max_values: usize,
) -> Result<Vec<Summary>> {
    engine.fold_columns(
        (labels.rows(), columns.len()),
        columns.iter().any(|column| column.is_interleaved()),
        |_| Summary::default(),
        |summaries, run, tiles, buffer| {
            let described: Vec<_> =
                tiles.iter().map(|rows| TileRows::new(labels.slice(rows.clone()))).collect();
            let mut blanked = Vec::new();
            for (summary, column) in summaries.iter_mut().zip(&columns[run]) {
                for (rows, tile) in tiles.iter().zip(&described) {
                    let mut values = column.read(rows.start, &mut buffer[..rows.len()]);
                    if tile.skipped > 0 {
                        values = blank_skipped(values, tile.labels, &mut blanked);
                    }
                    summary.add(values, tile, max_values);
                }
            }
        },
        |summary, other| summary.merge(other, max_values),
    )
}
