//! Seeded choices that depend on a number alone, so that no thread or block changes them.

/// Vigna's SplitMix64 step: each bit of the result depends on every bit of `value`.
#[inline(always)]
pub fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    value ^ (value >> 31)
}

/// A number in `[0, 1)` for each `value`.
#[inline(always)]
pub fn uniform(value: u64) -> f64 {
    (mix(value) >> 11) as f64 / (1u64 << 53) as f64
}

/// Numbers in `[0, 1)` that cover it evenly over any run of `index`: multiples of the golden ratio.
#[inline(always)]
pub fn evenly_spread(index: u32) -> f32 {
    (index.wrapping_mul(0x9E37_79B9) >> 8) as i32 as f32 / (1 << 24) as f32
}
