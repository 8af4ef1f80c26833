//! Entropy and the tests that the learners share.

/// `x ln x`, which is zero at zero.
#[inline]
pub fn x_ln_x(x: f64) -> f64 {
    if x > 0.0 { x * x.ln() } else { 0.0 }
}

/// Rows times their entropy, in nats.
pub fn information(counts: impl IntoIterator<Item = f64>) -> f64 {
    let (total, terms) = counts
        .into_iter()
        .fold((0.0, 0.0), |(total, terms), count| (total + count, terms + x_ln_x(count)));
    x_ln_x(total) - terms
}

/// Pearson's uncorrected statistic for a subset (`hits` of `rows`) within a whole.
/// It is negative where the subset has the lower share of hits.
pub fn signed_chi_squared((hits, rows): (f64, f64), (all_hits, all_rows): (f64, f64)) -> f64 {
    let excess = hits * all_rows - all_hits * rows;
    let spread = rows * (all_rows - rows) * all_hits * (all_rows - all_hits);
    if spread > 0.0 { all_rows * excess * excess.abs() / spread } else { 0.0 }
}

/// The chi-squared statistic with one degree of freedom that is passed 5% of the time.
pub const CHI_SQUARED_5_PERCENT: f64 = 3.841_458_820_694_124;

/// The one-sided 95% Wilson upper bound on an error rate.
pub fn wilson_upper(errors: f64, rows: f64) -> f64 {
    const Z: f64 = 1.644_853_626_951_472_2;
    if rows <= 0.0 {
        return 1.0;
    }
    let spread = (errors * (rows - errors) / rows + Z * Z / 4.0).max(0.0).sqrt();
    (errors + Z * Z / 2.0 + Z * spread) / (rows + Z * Z)
}

/// The logarithm of a chi-squared p-value, accurate far below the smallest float.
pub fn ln_chi_squared_tail(statistic: f64, degrees: f64) -> f64 {
    let (shape, x) = (degrees / 2.0, statistic / 2.0);
    if !(shape > 0.0 && x > 0.0 && x.is_finite()) {
        return 0.0;
    }
    let ln_front = shape * x.ln() - x - libm::lgamma(shape);
    if x < shape + 1.0 {
        // The series for the lower tail.
        let (mut term, mut sum, mut divisor) = (1.0 / shape, 0.0, shape);
        while term > sum * 1e-17 {
            sum += term;
            divisor += 1.0;
            term *= x / divisor;
        }
        return (-sum * ln_front.exp()).ln_1p();
    }
    // Legendre's continued fraction for the upper tail, from the inside out.
    let depth = 120 + 10 * shape.sqrt() as usize;
    let tail = (1..=depth)
        .rev()
        .map(|i| i as f64)
        .fold(0.0, |tail, i| i * (shape - i) / (x - shape + 2.0 * i + 1.0 + tail));
    ln_front - (x - shape + 1.0 + tail).ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_figures_for_17_of_20_against_9_of_10() {
        assert!((wilson_upper(3.0, 20.0) - 0.322).abs() < 5e-4);
        assert!((wilson_upper(1.0, 10.0) - 0.348).abs() < 5e-4);
        assert!((signed_chi_squared((9.0, 10.0), (17.0, 20.0)) - 0.392).abs() < 5e-4);
    }

    #[test]
    fn tail_matches_the_closed_form_for_two_degrees() {
        for statistic in [0.01, 1.0, 3.9, 4.1, 50.0, 1e7] {
            let error = ln_chi_squared_tail(statistic, 2.0) / (-statistic / 2.0) - 1.0;
            assert!(error.abs() < 1e-12, "{statistic}");
        }
        assert!((ln_chi_squared_tail(CHI_SQUARED_5_PERCENT, 1.0).exp() - 0.05).abs() < 1e-13);
    }
}
