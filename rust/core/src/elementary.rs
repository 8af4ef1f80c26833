//! The exponential and logarithm as polynomials in plain arithmetic, which vectorise and give the
//! same bits on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// `e^x` for `x <= 0`, to a relative 1e-14.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    const TERMS: [f64; 12] = {
        let (mut terms, mut degree) = ([1.0; 12], 1);
        while degree < 12 {
            terms[degree] = terms[degree - 1] / degree as f64;
            degree += 1;
        }
        terms
    };
    let x = if x > -700.0 { x } else { -700.0 };
    let shifted = x * LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * LN_2;
    polynomial(&TERMS, rest) * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// `ln x` for `x >= 1`, to 1e-15.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const TERMS: [f64; 10] = [
        2.0,
        2.0 / 3.0,
        2.0 / 5.0,
        2.0 / 7.0,
        2.0 / 9.0,
        2.0 / 11.0,
        2.0 / 13.0,
        2.0 / 15.0,
        2.0 / 17.0,
        2.0 / 19.0,
    ];
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let exponent = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(exponent << 52));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    (f64::from_bits(TWO_TO_52.to_bits() | exponent) - TWO_TO_52) * LN_2
        + ratio * polynomial(&TERMS, ratio * ratio)
}

/// `e^x` in single precision, held within what that can represent.
#[inline(always)]
pub fn exp_single(x: f32) -> f32 {
    const ROUNDER: f32 = (3u32 << 22) as f32;
    let x = if x > -80.0 { x } else { -80.0 };
    let x = if x < 80.0 { x } else { 80.0 };
    let shifted = x * LOG2_E as f32 + ROUNDER;
    let rest = x - (shifted - ROUNDER) * LN_2 as f32;
    let high = 1.0 / 6.0 + rest * (1.0 / 24.0 + rest * (1.0 / 120.0 + rest * (1.0 / 720.0)));
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * high));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// `ln x` in single precision, for `x > 0`.
#[inline(always)]
pub fn ln_single(x: f32) -> f32 {
    let exponent = x.to_bits().wrapping_sub((FRAC_1_SQRT_2 as f32).to_bits()) as i32 >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    exponent as f32 * LN_2 as f32 + ratio * series
}

/// The nearest whole number to one within its range. Unlike a cast, this vectorises.
#[inline(always)]
pub fn to_int(x: f32) -> i32 {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    (x as f64 + ROUNDER).to_bits() as i32
}

/// Horner's rule on the even and odd terms apart, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<const N: usize>(terms: &[f64; N], x: f64) -> f64 {
    let (mut even, mut odd) = (terms[N - 2], terms[N - 1]);
    for pair in (0..N / 2 - 1).rev() {
        (even, odd) = (even * (x * x) + terms[2 * pair], odd * (x * x) + terms[2 * pair + 1]);
    }
    even + x * odd
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polynomials_match_the_library() {
        for step in 0..5000 {
            let x = step as f64 * 0.0137;
            assert!((exp(-x) / (-x).exp() - 1.0).abs() < 1e-13, "exp {x}");
            assert!((ln(1.0 + x) - x.ln_1p()).abs() < 1e-14, "ln {x}");
            assert!(
                (exp_single(30.0 - x as f32) as f64 / (30.0 - x).exp() - 1.0).abs() < 2e-5,
                "{x}"
            );
            assert!((ln_single(x as f32 + 1e-3) as f64 - (x + 1e-3).ln()).abs() < 1e-6, "{x}");
        }
    }
}
