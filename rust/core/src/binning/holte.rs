//! The intervals of Holte's 1R (Holte 1993).
//!
//! Going up the distinct values, an interval absorbs the next value while its majority has under
//! `min_bucket` rows, or is that value's majority too. Neighbours with one majority then merge.
//! A tied majority goes to the first class.

use super::profile::{Profile, buckets, mass};
use super::{Cell, Gap, Step};

/// The state of the climb, kept so that only a window of values is in memory at a time.
#[derive(Default)]
pub(super) struct Sweep {
    masses: Vec<f64>,
    majority: usize,
    /// The greatest value so far, and the gap below the open interval.
    last: Option<f64>,
    gap_below: Option<Gap>,
    previous_majority: usize,
    gaps: Vec<Gap>,
}

impl Sweep {
    pub fn advance(&mut self, profile: &mut Profile, classes: usize, min_bucket: f64) -> Step {
        self.masses.resize(classes, 0.0);
        let known = profile.cells.iter().position(Cell::is_closed).unwrap_or(profile.cells.len());
        buckets(&profile.cells[..known]).for_each(|value| self.absorb(value, min_bucket));
        profile.cells = profile.cells.split_off(known);
        if profile.cells.is_empty() {
            self.close();
            return Step::Gaps(std::mem::take(&mut self.gaps));
        }
        let (mut room, mut wanted) = (profile.sweep_rows(), Vec::new());
        for bucket in buckets(&profile.cells).filter(|bucket| bucket[0].is_closed()) {
            room -= mass(bucket);
            if room < 0.0 && !wanted.is_empty() {
                break;
            }
            wanted.push(bucket[0].low);
        }
        Step::Open(wanted)
    }

    fn absorb(&mut self, value: &[Cell], min_bucket: f64) {
        let its_majority =
            value[crate::column::first_max(value.iter().map(|cell| cell.mass))].class as usize;
        if let Some(last) = self.last
            && self.masses[self.majority] >= min_bucket
            && its_majority != self.majority
        {
            self.close();
            self.gap_below = Some((last, value[0].low));
        }
        for cell in value {
            let class = cell.class as usize;
            self.masses[class] += cell.mass;
            if (self.masses[class], self.majority) > (self.masses[self.majority], class) {
                self.majority = class;
            }
        }
        self.last = Some(value[0].low);
    }

    fn close(&mut self) {
        if self.majority != self.previous_majority {
            self.gaps.extend(self.gap_below);
        }
        self.previous_majority = self.majority;
        self.masses.fill(0.0);
    }
}
