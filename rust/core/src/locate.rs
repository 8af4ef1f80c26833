//! Finds the bin of each value among sorted cuts.

use fearless_simd::prelude::*;

/// Equal steps over a range. The position of a value never falls as the value rises.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ruler {
    half_low: f64,
    scale: f64,
    last: f64,
}

impl Ruler {
    pub fn new(low: f64, high: f64, steps: usize) -> Self {
        // Halves, because the width of a range of finite floats can overflow.
        let scale = (steps as f64 / (high * 0.5 - low * 0.5)).min(f64::MAX);
        Self { half_low: low * 0.5, scale, last: steps as f64 - 1.0 }
    }

    /// The step that holds `value`. Values outside the range, and NaN, go to an outer step.
    #[inline(always)]
    pub fn position(&self, value: f64) -> u32 {
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let place = (value * 0.5 - self.half_low) * self.scale - 0.5;
        let place = if place > 0.0 { place } else { 0.0 };
        let place = if place < self.last { place } else { self.last };
        // Adding 1.5 * 2^52 leaves the nearest integer in the low bits, and vectorises.
        (place + ROUNDER).to_bits() as u32
    }

    pub fn positions(&self, values: &[f64], out: &mut [u32]) {
        let ruler = *self;
        vectorised!(_ => for (slot, &value) in out.iter_mut().zip(values) {
            *slot = ruler.position(value);
        })
    }

    /// The value in the middle of a (fractional) step.
    pub fn value_at(&self, position: f64) -> f64 {
        ((position + 0.5) / self.scale + self.half_low) * 2.0
    }
}

/// Bins closed on the right: the bin of a value is the number of cuts below it.
pub struct Locator {
    cuts: Vec<f64>,
    ruler: Ruler,
    /// For each step of the ruler, the number of cuts in earlier steps.
    cuts_before: Vec<u32>,
}

impl Locator {
    /// Up to this many cuts, comparing with all of them beats looking one up.
    const FEW: usize = 12;

    pub fn new(cuts: Vec<f64>) -> Self {
        let steps = if cuts.len() <= Self::FEW { 1 } else { (32 * cuts.len()).min(1 << 18) };
        let mut finite = cuts.iter().copied().filter(|cut| cut.is_finite());
        let low = finite.next().unwrap_or(0.0);
        let ruler = Ruler::new(low, finite.next_back().unwrap_or(low), steps);
        let mut cuts_before = vec![0; steps + 1];
        for &cut in &cuts {
            cuts_before[ruler.position(cut) as usize + 1] += 1;
        }
        for step in 0..steps {
            cuts_before[step + 1] += cuts_before[step];
        }
        Self { cuts, ruler, cuts_before }
    }

    pub fn cuts(&self) -> &[f64] {
        &self.cuts
    }

    /// The bin of a value that is not missing.
    #[inline(always)]
    pub fn bin(&self, value: f64) -> usize {
        self.bin_in_step(value, self.ruler.position(value) as usize)
    }

    #[inline(always)]
    fn bin_in_step(&self, value: f64, step: usize) -> usize {
        let (first, end) = (self.cuts_before[step] as usize, self.cuts_before[step + 1] as usize);
        if end - first <= 1 {
            return first + self.cuts.get(first).is_some_and(|&cut| cut < value) as usize;
        }
        first + self.cuts[first..end].partition_point(|&cut| cut < value)
    }

    /// The bin of each value; missing values get the bin after the last.
    pub fn bins(&self, values: &[f64], out: &mut [u32]) {
        let missing = self.cuts.len() as u32 + 1;
        let mut done = 0;
        if self.cuts.len() <= Self::FEW {
            done = vectorised!(simd => count_cuts_below(simd, &self.cuts, values, out));
        }
        self.ruler.positions(&values[done..], &mut out[done..]);
        for (slot, &value) in out[done..].iter_mut().zip(&values[done..]) {
            let bin = self.bin_in_step(value, *slot as usize) as u32;
            *slot = if value.is_nan() { missing } else { bin };
        }
    }
}

/// Bins whole vectors of values, and returns how many values that was.
#[inline(always)]
fn count_cuts_below<S: Simd>(simd: S, cuts: &[f64], values: &[f64], out: &mut [u32]) -> usize {
    use fearless_simd::{f64x8, i64x8};
    let (whole, _) = values.as_chunks::<8>();
    for (chunk, out) in whole.iter().zip(out.as_chunks_mut::<8>().0) {
        let x = f64x8::from_slice(simd, chunk);
        let mut bins = x.is_nan().to_vector() & i64x8::splat(simd, cuts.len() as i64 + 1);
        for &cut in cuts {
            bins -= x.simd_gt(cut).to_vector();
        }
        *out = bins.to_array().map(|bin| bin as u32);
    }
    8 * whole.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cut_and_its_neighbours_fall_on_the_right_side() {
        for count in [0, 3, 500] {
            let cuts: Vec<f64> = (0..count).map(|index| 1.5f64.powi(index) - 40.0).collect();
            let mut values: Vec<f64> =
                cuts.iter().flat_map(|cut| [cut.next_down(), *cut, cut.next_up()]).collect();
            values.extend([f64::NEG_INFINITY, f64::INFINITY, f64::MAX]);
            let mut expected: Vec<u32> =
                values.iter().map(|x| cuts.iter().filter(|&cut| cut < x).count() as u32).collect();
            values.insert(0, f64::NAN);
            expected.insert(0, count as u32 + 1);
            let mut bins = vec![0; values.len()];
            Locator::new(cuts).bins(&values, &mut bins);
            assert_eq!(bins, expected);
        }
    }
}
