//! What a set of rows is worth, in nats, from the sums of its lanes.

use super::histogram::Sums;
use crate::elementary::ln;
use crate::oner::Criterion;
use crate::statistics::signed_chi_squared;

/// Levels are ordered by the share of each of this many classes, the commonest.
const ORDERED_CLASSES: usize = 4;

pub(super) trait Merit: Sync {
    /// Whether a set and the rest of the rows are always worth the same.
    const IS_SYMMETRIC: bool = false;

    /// The gain of each set, which is negative if the set speaks against the class. It is zero
    /// for an empty set, and for one that holds the `whole`.
    fn gains(&self, sets: &Sums, whole: &[f64], out: &mut [f64]);

    /// The ways to order levels.
    fn orderings(&self, _whole: &[f64]) -> Vec<Ordering> {
        vec![Ordering::FirstOverSecond]
    }
}

/// Levels are ordered by the ratio of a *numerator* to a *mass*.
#[derive(Clone, Copy)]
pub(super) enum Ordering {
    FirstOverSecond,
    ShareOf { lane: usize },
}

/// For lanes of residual and curvature: the gain from giving the set a weight of its own. This is
/// Newton's estimate with Bernstein's correction, which keeps it modest for a few surprising rows.
#[derive(Clone, Copy)]
pub(super) struct Newton {
    /// The residual and curvature of the rows whose common weight is free to move too.
    pub base: (f64, f64),
}

impl Newton {
    #[inline(always)]
    pub fn gain(residual: f64, curvature: f64) -> f64 {
        residual * residual.abs() / (2.0 * curvature + 1.0 + 0.5 * residual.abs())
    }
}

impl Merit for Newton {
    fn gains(&self, sets: &Sums, whole: &[f64], out: &mut [f64]) {
        let (slope, inverse) = (self.base.0 / self.base.1, 1.0 / self.base.1);
        vectorised!(_ => for ((gain, &residual), &curvature) in out.iter_mut().zip(sets.lane(0)).zip(sets.lane(1)) {
            let own = Self::gain(residual - slope * curvature, curvature * (1.0 - curvature * inverse));
            *gain = if (curvature > 0.0) & (curvature < whole[1]) { own } else { 0.0 };
        })
    }
}

/// For a lane of each class: the log-likelihood gained by parting the set from the rest.
pub(super) struct Entropy;

impl Merit for Entropy {
    const IS_SYMMETRIC: bool = true;

    fn gains(&self, sets: &Sums, whole: &[f64], out: &mut [f64]) {
        /// `x ln x` plus a multiple of `x` that cancels out. It lifts fractions above one.
        #[inline(always)]
        fn term(x: f64) -> f64 {
            let lifted = x * 1e9;
            x * ln(if lifted > 1.0 { lifted } else { 1.0 })
        }
        let (total, mut masses) = (whole.iter().sum::<f64>(), vec![0.0; sets.len]);
        out.fill(term(total) - whole.iter().map(|&count| term(count)).sum::<f64>());
        vectorised!(_ => {
            for (lane, &all) in whole.iter().enumerate().filter(|&(_, &all)| all > 0.0) {
                for ((gain, mass), &count) in out.iter_mut().zip(&mut masses).zip(sets.lane(lane)) {
                    *gain += term(count) + term(all - count);
                    *mass += count;
                }
            }
            for (gain, &mass) in out.iter_mut().zip(&masses) {
                let own = *gain - term(mass) - term(total - mass);
                *gain = if (mass > 0.0) & (mass < total) & (own > 0.0) { own } else { 0.0 };
            }
        })
    }

    fn orderings(&self, whole: &[f64]) -> Vec<Ordering> {
        let mut lanes: Vec<usize> = (0..whole.len()).filter(|&lane| whole[lane] > 0.0).collect();
        lanes.sort_by(|&left, &right| whole[right].total_cmp(&whole[left]));
        lanes.truncate(if lanes.len() == 2 { 1 } else { ORDERED_CLASSES });
        lanes.into_iter().map(|lane| Ordering::ShareOf { lane }).collect()
    }
}

/// For lanes of benefit and mass: the benefit of the set's rows.
pub(super) struct Benefit;

impl Merit for Benefit {
    fn gains(&self, sets: &Sums, whole: &[f64], out: &mut [f64]) {
        for ((gain, &benefit), &mass) in out.iter_mut().zip(sets.lane(0)).zip(sets.lane(1)) {
            *gain = if (mass > 0.0) & (mass < whole[1]) { benefit } else { 0.0 };
        }
    }
}

/// For lanes of one class and of all others: a criterion of PRISM, put on the scale of nats.
pub(super) struct Covering(pub Criterion);

impl Merit for Covering {
    fn gains(&self, sets: &Sums, whole: &[f64], out: &mut [f64]) {
        let total = whole[0] + whole[1];
        for ((gain, &hits), &misses) in out.iter_mut().zip(sets.lane(0)).zip(sets.lane(1)) {
            *gain = match self.0 {
                _ if hits + misses >= total => 0.0,
                Criterion::ChiSquared => {
                    signed_chi_squared((hits, hits + misses), (whole[0], total)) / 2.0
                }
                _ => hits - misses,
            };
        }
    }

    fn orderings(&self, _whole: &[f64]) -> Vec<Ordering> {
        vec![Ordering::ShareOf { lane: 0 }]
    }
}
