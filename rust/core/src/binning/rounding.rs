//! Rounds cuts to the shortest form that keeps their meaning, since they apply as printed.

use super::Gap;

/// A day, an hour, a minute, a second and less, in microseconds.
pub(super) const TIME_STEPS: [f64; 6] = [864e8, 36e8, 6e7, 1e6, 1e3, 1.0];

/// How a column's values are printed, and so how they are rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// To significant digits, three or more.
    Number,
    /// Microseconds: to a day, an hour, a minute, a second or less.
    Time,
}

/// `value` to a number of significant digits, as the nearest float to that decimal.
fn to_digits(value: f64, digits: i32) -> f64 {
    const POWERS: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
        1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
    ];
    let decimals = (digits - 1).saturating_sub(value.abs().log10().floor() as i32);
    // Arithmetic is exact with these powers, and much faster than text, except close to a half.
    if let Some(&power) = POWERS.get(decimals as usize).filter(|_| digits <= 12) {
        let scaled = value * power;
        if (scaled.abs().fract() - 0.5).abs() > 1e-3 {
            return scaled.round() / power;
        }
    }
    format!("{value:.*e}", digits as usize - 1).parse().unwrap_or(value)
}

impl Unit {
    /// The shortest rounding of `value` that is acceptable, or else `value` itself.
    fn round(self, value: f64, acceptable: impl Fn(f64) -> bool) -> f64 {
        let fits = |&rounded: &f64| rounded.is_finite() && acceptable(rounded);
        let rounded = match self {
            Self::Number => (3..17).map(|digits| to_digits(value, digits)).find(fits),
            // Times are whole microseconds, so rounding down to one moves no row.
            Self::Time => TIME_STEPS
                .iter()
                .map(|step| (value / step).round() * step)
                .find(fits)
                .or(Some(value.floor())),
        };
        rounded.unwrap_or(value) + 0.0
    }

    /// Moves each cut by at most `slack` of the narrower bin beside it.
    pub(super) fn round_points(
        self,
        mut cuts: Vec<f64>,
        (low, high): (f64, f64),
        slack: f64,
    ) -> Vec<f64> {
        cuts.retain(|cut| (low..high).contains(cut));
        let mut edges = increasing(cuts);
        edges.insert(0, low);
        edges.push(high);
        let round = |around: &[f64]| {
            let room =
                (slack * around[1] - slack * around[0]).min(slack * around[2] - slack * around[1]);
            self.round(around[1], |rounded| (rounded - around[1]).abs() <= room)
        };
        increasing(edges.windows(3).map(round).collect())
    }

    /// Rounds the middle of each gap without leaving it, so that no row changes side.
    pub(super) fn round_in_gaps(self, gaps: &[Gap]) -> Vec<f64> {
        let round = |&(below, above): &Gap| {
            // A whole day or hour at the lower end reads better than half of one.
            let cut = self.round(below.midpoint(above), |cut| below < cut && cut < above);
            let cut = if self == Self::Time
                && above - below <= 864e8
                && below % 864e8 == 0.0
                && above % 864e8 == 0.0
            {
                below
            } else {
                cut
            };
            if cut < above { cut } else { below }
        };
        increasing(gaps.iter().map(round).collect())
    }

    /// The training range widened by a thousandth on each side, for the outer labels.
    pub(super) fn outer_ends(self, low: f64, high: f64) -> (f64, f64) {
        if low > high {
            return (f64::NEG_INFINITY, f64::INFINITY);
        }
        let margin =
            if low < high { high / 1000.0 - low / 1000.0 } else { low.abs().max(1.0) / 1000.0 };
        if self == Self::Time {
            let step = [864e8, 1e6, 1.0]
                .into_iter()
                .find(|&step| step <= high - low || low % step == 0.0)
                .unwrap_or(1.0);
            return (((low / step).ceil() - 1.0) * step, (high / step).ceil() * step);
        }
        (
            self.round((low - margin).min(low.next_down()), |end| end < low),
            self.round(high + margin, |end| end >= high),
        )
    }
}

fn increasing(mut cuts: Vec<f64>) -> Vec<f64> {
    cuts.sort_unstable_by(f64::total_cmp);
    cuts.dedup();
    cuts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_between_years_keeps_the_digits_it_needs() {
        assert_eq!(Unit::Number.round_in_gaps(&[(2007.0, 2008.0), (43.0, 45.0)]), [44.0, 2007.5]);
    }

    #[test]
    fn a_cut_between_neighbouring_floats_is_the_lower() {
        let below = 1f64.next_up();
        assert_eq!(Unit::Number.round_in_gaps(&[(below, below.next_up())]), [below]);
    }

    #[test]
    fn outer_labels_leave_out_no_training_value() {
        assert_eq!(Unit::Number.outer_ends(0.1, 2.5), (0.0976, 2.5));
        assert_eq!(Unit::Number.outer_ends(150.0, 190.0), (149.96, 190.0));
    }
}
