//! The roundest number in a range, for the thresholds of the default learners.

use super::Unit;
use super::rounding::TIME_STEPS;

/// How the thresholds of one column are rounded.
#[derive(Clone, Copy)]
pub(crate) struct Rounding {
    /// `None` for the codes of ordered levels, which have no round values.
    unit: Option<Unit>,
    /// What every value is a multiple of, if anything: 1, or a step of time. A threshold may
    /// then be one of the values, as no number near it can occur.
    grain: f64,
    /// The distance between the column's outer deciles.
    spread: f64,
}

impl Rounding {
    pub const MIDDLE_CODE: Self = Self { unit: None, grain: 1.0, spread: 0.0 };

    /// Takes the column's distinct values, in order.
    pub fn new(unit: Unit, values: &[f64]) -> Self {
        let grains: &[f64] = if unit == Unit::Time { &TIME_STEPS } else { &[1.0] };
        let divides_all = |grain: &&f64| {
            values.iter().all(|value| value.is_infinite() || (value / *grain).fract() == 0.0)
        };
        let decile = |tenths: usize| values.get(values.len() * tenths / 10).copied().unwrap_or(0.0);
        let grain = grains.iter().find(divides_all).copied().unwrap_or(0.0);
        Self { unit: Some(unit), grain, spread: decile(9) - decile(1) }
    }

    /// A threshold that `below` is at most and `above` is over. It keeps clear of both, so that
    /// new values near them, and their 32-bit forms, fall on their sides.
    pub fn in_gap(&self, below: f64, above: f64) -> f64 {
        let (low, high) = finite_ends(below, above);
        let width = high - low;
        let for_new_values = (width / 10.0).min(width - self.spread / 50.0);
        let for_singles = (width / 4.0).min(2e-7 * low.abs().max(high.abs()));
        let margin = if width <= 2.0 * self.grain { 0.0 } else { for_new_values.max(for_singles) };
        let cut = self.roundest(low + margin, high - margin);
        if below <= cut && cut < above && cut.is_finite() { cut } else { below.max(f64::MIN) }
    }

    /// The roundest number from `low` up to, but not including, `high`; the most central of equals.
    pub fn roundest(&self, low: f64, high: f64) -> f64 {
        let (low, high) = finite_ends(low, high);
        let middle = low.midpoint(high);
        let fits = |&cut: &f64| cut < high && (low < cut || low == cut && self.grain > 0.0);
        // A tie goes down, since the upper end is not in the range.
        let nearest = |steps: f64| (steps - 0.5).ceil();
        let found = match self.unit {
            None => Some(middle.floor()).filter(fits),
            Some(Unit::Time) => {
                TIME_STEPS.iter().map(|step| nearest(middle / step) * step).find(fits)
            }
            Some(Unit::Number) => {
                let widest =
                    libm::log10(high / 2.0 - low / 2.0).clamp(-330.0, 306.0).floor() as i32 + 2;
                let steps = (widest - 4..=widest)
                    .rev()
                    .flat_map(|exponent| [(10, exponent - 1), (5, exponent - 1)]);
                let multiple = |(digits, exponent): (i32, i32)| {
                    let count = nearest(middle / (digits as f64 * libm::exp10(exponent as f64)));
                    decimal(count * digits as f64, exponent)
                };
                steps.map(multiple).find(fits)
            }
        };
        found.or(Some(middle).filter(fits)).unwrap_or(low) + 0.0
    }
}

/// Stands a number in for an infinite end.
fn finite_ends(low: f64, high: f64) -> (f64, f64) {
    let reach = |end: f64| end.abs().max(1.0);
    match (low.is_finite(), high.is_finite()) {
        (true, true) => (low, high),
        (true, false) => (low, (low + reach(low)).min(f64::MAX)),
        (false, true) => ((high - reach(high)).max(f64::MIN), high),
        (false, false) => (-1.0, 1.0),
    }
}

/// The float nearest to `whole` times ten to the `exponent`.
fn decimal(whole: f64, exponent: i32) -> f64 {
    const EXACT_POWERS: i32 = 15;
    let power = || 10u64.pow(exponent.unsigned_abs()) as f64;
    match exponent {
        0..=EXACT_POWERS => whole * power(),
        _ if (-EXACT_POWERS..0).contains(&exponent) => whole / power(),
        _ => format!("{whole}e{exponent}").parse().unwrap_or(f64::NAN),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_are_round_and_central() {
        let fractions = Rounding::new(Unit::Number, &[0.1, 0.5, 3.0]);
        let gaps = [
            (0.6, 1.0),
            (1.9, 3.0),
            (1.2999, 1.3007),
            (0.3f32 as f64, 0.4f32 as f64),
            (-0.01, 0.3),
        ];
        assert_eq!(
            gaps.map(|(below, above)| fractions.in_gap(below, above)),
            [0.8, 2.5, 1.3, 0.35, 0.1]
        );
        let whole = Rounding::new(Unit::Number, &[0.0, 11.0, 90.0]);
        let gaps = [(11.0, 12.0), (0.0, 1.0), (11.0, 20.0), (2007.0, 2008.0)];
        assert_eq!(
            gaps.map(|(below, above)| whole.in_gap(below, above)),
            [11.0, 0.0, 15.0, 2007.0]
        );
    }

    #[test]
    fn any_two_floats_are_parted() {
        let values = [
            f64::NEG_INFINITY,
            -1e308,
            -1.0,
            0.0,
            5e-324,
            1e-300,
            1.0,
            1f64.next_up(),
            1e300,
            f64::MAX,
            f64::INFINITY,
        ];
        let rounding = Rounding::new(Unit::Number, &values);
        for (place, &below) in values.iter().enumerate() {
            for &above in &values[place + 1..] {
                let cut = rounding.in_gap(below, above);
                assert!(below <= cut && cut < above && cut.is_finite(), "{below} {cut} {above}");
            }
        }
    }
}
