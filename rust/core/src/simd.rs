//! Run-time choice of vector instructions. Each kernel is one body, compiled for every level.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{Level, Simd};

use crate::{Error, Result};

/// Runs `$body` compiled for the chosen level. What it calls must be `#[inline(always)]`.
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
}

/// The levels that this processor runs, best first.
static LEVELS: LazyLock<Vec<(&str, Level)>> = LazyLock::new(|| {
    let mut levels = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        let best = Level::new();
        levels.extend(best.as_avx512().map(|token| ("avx512", Level::Avx512(token))));
        levels.extend(best.as_avx2().map(|token| ("avx2", Level::Avx2(token))));
        levels.extend(best.as_sse4_2().map(|token| ("sse4", Level::Sse4_2(token))));
    }
    let name = if cfg!(target_arch = "aarch64") { "neon" } else { "portable" };
    levels.push((name, Level::baseline()));
    levels
});
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn level() -> Level {
    LEVELS[CHOSEN.load(Relaxed)].1
}

pub fn level_names() -> Vec<&'static str> {
    LEVELS.iter().map(|(name, _)| *name).collect()
}

pub fn level_name() -> &'static str {
    LEVELS[CHOSEN.load(Relaxed)].0
}

/// Forces a level for the whole process. Results never depend on it.
pub fn force_level(name: &str) -> Result<()> {
    let names = level_names();
    let index = names.iter().position(|known| *known == name).ok_or_else(|| {
        Error::Invalid(format!("vector level must be one of {names:?} here, got {name:?}"))
    })?;
    CHOSEN.store(index, Relaxed);
    Ok(())
}

/// Widens numbers to 64-bit floats with vector conversions.
#[inline]
pub fn widen<T: Copy>(values: &[T], out: &mut [f64], convert: impl Fn(T) -> f64) {
    vectorised!(_ => for (slot, &value) in out.iter_mut().zip(values) {
        *slot = convert(value);
    })
}

/// [`prefetch_beyond`], for code that is not vectorised.
#[inline]
pub fn read_ahead<T>(values: &[T]) {
    vectorised!(simd => prefetch_beyond(simd, values))
}

/// Whether [`extract_bits`] is one instruction.
pub(crate) fn extracts_bits_fast() -> bool {
    matches!(level_name(), "avx2" | "avx512")
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn pext(_token: Avx2, word: u64, mask: u64) -> u64 {
        std::arch::x86_64::_pext_u64(word, mask)
    }
);

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn prefetch(_token: Avx2, address: *const i8) {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address)
    }
);

/// Asks for as much memory as `values` holds, a little further on, so that reading a column
/// overlaps with the work on it.
#[inline(always)]
pub(crate) fn prefetch_beyond<S: Simd, T>(_simd: S, _values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = _simd.level().as_avx2() {
        for line in _values.chunks(64 / size_of::<T>()) {
            prefetch(token, line.as_ptr().wrapping_byte_add(4096).cast());
        }
    }
}

/// The bits of `word` under `mask`, packed towards bit zero.
#[inline(always)]
pub(crate) fn extract_bits<S: Simd>(_simd: S, word: u64, mask: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = _simd.level().as_avx2() {
        return pext(token, word, mask);
    }
    let (mut packed, mut rest, mut place) = (0, mask, 0);
    while rest != 0 {
        packed |= (word >> rest.trailing_zeros() & 1) << place;
        place += 1;
        rest &= rest - 1;
    }
    packed
}
