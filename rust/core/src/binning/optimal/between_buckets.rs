//! The best cuts between buckets. A *layer* holds the totals with at most so many cuts.
//!
//! Each choice is noted as a bit, and the cuts are read back from the top. Where the bits would be
//! many, they are kept for one stretch of buckets at a time, which is then worked through again.

use crate::Result;
use crate::binning::profile::buckets;
use crate::binning::{Cell, Gap};
use crate::engine::{Engine, ensure_memory};
use crate::masks::of_marks;

/// A stretch has at least this many bits of choices.
const STRETCH_BITS: usize = 1 << 26;

#[derive(Clone)]
struct Totals {
    /// By the class of the last interval, then layer.
    by_class: Vec<f64>,
    /// The best of each layer, one place up: the first layer has no cut to spend.
    best: Vec<f64>,
    layers: usize,
}

/// For 64 layers at one cell: where its class starts an interval, and where it takes the lead.
#[derive(Clone, Copy)]
struct Choices {
    starts: u64,
    leads: u64,
}

impl Totals {
    fn advance(
        &mut self,
        engine: &Engine,
        stretch: &[&[Cell]],
        tolerance: f64,
    ) -> Result<Vec<Choices>> {
        let (mut choices, mut before, layers) = (Vec::new(), self.best.clone(), self.layers);
        for bucket in stretch {
            engine.check()?;
            before.copy_from_slice(&self.best);
            vectorised!(_ => for cell in *bucket {
                let totals = self.by_class[cell.class as usize * layers..][..layers].chunks_mut(64);
                for ((totals, best), fewer) in totals.zip(self.best[1..].chunks_mut(64)).zip(before.chunks(64)) {
                    let (mut starts, mut leads) = ([0; 64], [0; 64]);
                    for layer in 0..totals.len().min(best.len()).min(fewer.len()).min(64) {
                        let is_start = fewer[layer] >= totals[layer] - tolerance;
                        let total = cell.mass + if is_start { fewer[layer] } else { totals[layer] };
                        let is_lead = total > best[layer] + tolerance;
                        (totals[layer], best[layer]) = (total, if is_lead { total } else { best[layer] });
                        (starts[layer], leads[layer]) = (is_start as u8, is_lead as u8);
                    }
                    choices.push(Choices { starts: of_marks(&starts), leads: of_marks(&leads) });
                }
            })
        }
        Ok(choices)
    }
}

/// The best total, and its cuts from the highest.
pub(super) fn between_buckets(
    engine: &Engine,
    cells: &[Cell],
    classes: usize,
    bins: usize,
    tolerance: f64,
) -> Result<(f64, Vec<Gap>)> {
    let buckets: Vec<&[Cell]> = buckets(cells).collect();
    let layers = bins.min(buckets.len()).max(1);
    let words = layers.div_ceil(64);
    // The root balances the totals kept for each stretch against the choices within one.
    let length = (STRETCH_BITS / (128 * words)).max((32 * classes * buckets.len()).isqrt());
    let stretches: Vec<&[&[Cell]]> = buckets.chunks(length).collect();
    let choice_bytes = size_of::<Choices>() * words * cells.len() / stretches.len().max(1);
    ensure_memory(
        "optimal binning",
        2 * choice_bytes + 8 * layers * classes * (stretches.len() + 1),
    )?;

    let mut totals =
        Totals { by_class: vec![0.0; classes * layers], best: vec![0.0; layers + 1], layers };
    totals.best[0] = f64::NEG_INFINITY;
    let (mut starting_totals, mut last_choices) = (Vec::new(), None);
    for stretch in &stretches {
        starting_totals.push(totals.clone());
        last_choices = Some(totals.advance(engine, stretch, tolerance)?);
    }

    let best = totals.best[layers];
    let mut layer =
        totals.best[1..].iter().position(|&total| total >= best - tolerance).unwrap_or(0);
    let (mut gaps, mut class, mut place) = (Vec::new(), None, buckets.len());
    for (stretch, mut totals) in stretches.iter().zip(starting_totals).rev() {
        let choices =
            last_choices.take().map_or_else(|| totals.advance(engine, stretch, tolerance), Ok)?;
        let mut choices = choices.chunks(words).rev();
        for bucket in stretch.iter().rev() {
            place -= 1;
            let mut is_cut = false;
            for (cell, choices) in bucket.iter().rev().zip(&mut choices) {
                let Choices { starts, leads } = choices[layer / 64];
                class = class.or((leads >> (layer % 64) & 1 == 1).then_some(cell.class));
                is_cut |= class == Some(cell.class) && starts >> (layer % 64) & 1 == 1;
            }
            if is_cut {
                gaps.push((
                    place.checked_sub(1).map_or(f64::NEG_INFINITY, |below| buckets[below][0].high),
                    bucket[0].low,
                ));
                (layer, class) = (layer - 1, None);
            }
        }
    }
    Ok((best, gaps))
}
