//! Dictionary encoding of text and other byte strings.
//!
//! A short value is looked up as one 128-bit integer, without touching its bytes again.

use std::ops::Range;

use foldhash::HashMap;

use crate::Result;
use crate::column::TILE;
use crate::engine::{Engine, spans};

pub const MISSING: u32 = u32::MAX;

/// A column of byte strings.
pub trait Keys: Sync {
    fn rows(&self) -> usize;

    /// The bytes of a row that is not missing.
    fn bytes(&self, row: usize) -> &[u8];

    /// Writes the code of each row, or [`MISSING`].
    fn encode<'a>(&'a self, rows: Range<usize>, dictionary: &mut Dictionary<'a>, out: &mut [u32]);
}

/// Numbers distinct values in the order in which it meets them.
pub struct Dictionary<'a> {
    /// Two recent short keys for each hash, with their codes.
    recent: Vec<[(u128, u32); 2]>,
    codes: HashMap<&'a [u8], u32>,
    first_rows: Vec<usize>,
}

#[inline(always)]
fn hash(key: u128) -> usize {
    let low = (key as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let high = ((key >> 64) as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (low.wrapping_add(high) >> 52) as usize
}

/// Stands for a value that is too long to be its own key.
const LONG: u128 = 2;

/// The key of `data[range]`: its bytes, padded with one that UTF-8 never uses. Reading past a
/// short value saves a copy of varying length.
#[inline(always)]
fn short_key(data: &[u8], range: Range<usize>) -> u128 {
    const PADDING: [u128; 16] = {
        let (mut padding, mut length) = ([0; 16], 0);
        while length < 16 {
            padding[length] = u128::MAX << (8 * length);
            length += 1;
        }
        padding
    };
    let (length, last_window) = (range.end.wrapping_sub(range.start), data.len().wrapping_sub(16));
    if length >= 16 || data.len() < 16 || range.start > last_window {
        return LONG;
    }
    data[range.start..]
        .first_chunk()
        .map_or(LONG, |&bytes| u128::from_le_bytes(bytes) | PADDING[length])
}

impl<'a> Dictionary<'a> {
    fn new(rows: usize) -> Self {
        // A vacant slot holds a key that belongs in another.
        let mut recent = vec![[(0, 0); 2]; (rows / 8).clamp(16, 4096).next_power_of_two()];
        recent[hash(0)] = [(1, 0); 2];
        Self { recent, codes: HashMap::default(), first_rows: Vec::new() }
    }

    fn code(&mut self, bytes: &'a [u8], row: usize) -> u32 {
        *self.codes.entry(bytes).or_insert_with(|| {
            self.first_rows.push(row);
            self.first_rows.len() as u32 - 1
        })
    }

    /// Encodes the rows from `first` on, given a key for each that identifies it if `is_short`.
    /// `bytes` gives a row's value, or `None` if it is missing.
    #[inline(always)]
    pub fn encode_keys(
        &mut self,
        (first, keys): (usize, &[u128]),
        is_short: impl Fn(u128) -> bool,
        bytes: impl Fn(usize) -> Option<&'a [u8]>,
        out: &mut [u32],
    ) {
        let mut done = 0;
        while done < out.len() {
            if is_short(keys[done]) {
                done += self.recall(&keys[done..], &mut out[done..]);
            }
            let Some(code) = out.get_mut(done) else { return };
            *code = bytes(first + done).map_or(MISSING, |bytes| self.code(bytes, first + done));
            if is_short(keys[done]) && *code != MISSING {
                let slot = hash(keys[done]) & (self.recent.len() - 1);
                self.recent[slot] = [(keys[done], *code), self.recent[slot][0]];
            }
            done += 1;
        }
    }

    /// As [`Self::encode_keys`], for values that lie in `data`. `ranges` places some rows there.
    #[inline(always)]
    pub fn encode_ranges<I: Iterator<Item = Range<usize>>>(
        &mut self,
        (first, data): (usize, &[u8]),
        ranges: impl Fn(Range<usize>) -> I,
        bytes: impl Fn(usize) -> Option<&'a [u8]>,
        out: &mut [u32],
    ) {
        let mut keys = [0; 64];
        for (out, first) in out.chunks_mut(64).zip((first..).step_by(64)) {
            for (key, range) in keys.iter_mut().zip(ranges(first..first + out.len())) {
                *key = short_key(data, range);
            }
            self.encode_keys((first, &keys), |key| key != LONG, &bytes, out);
        }
    }

    /// Writes codes for as long as the keys are recent ones, and returns how many.
    #[inline(never)]
    fn recall(&self, keys: &[u128], out: &mut [u32]) -> usize {
        let Some(last) = self.recent.len().checked_sub(1) else { return 0 };
        let recent = &self.recent[..=last];
        for (done, (slot, &key)) in out.iter_mut().zip(keys).enumerate() {
            *slot = match &recent[hash(key) & last] {
                [first, _] if first.0 == key => first.1,
                [_, second] if second.0 == key => second.1,
                _ => return done,
            };
        }
        out.len()
    }
}

/// Values of one width, side by side: NumPy's numbers, booleans and strings.
pub struct FixedWidth<'a> {
    pub data: &'a [u8],
    pub width: usize,
}

impl Keys for FixedWidth<'_> {
    fn rows(&self) -> usize {
        self.data.len() / self.width
    }

    fn bytes(&self, row: usize) -> &[u8] {
        &self.data[row * self.width..][..self.width]
    }

    fn encode<'a>(&'a self, rows: Range<usize>, dictionary: &mut Dictionary<'a>, out: &mut [u32]) {
        let ranges = |rows: Range<usize>| rows.map(|row| row * self.width..(row + 1) * self.width);
        dictionary.encode_ranges((rows.start, self.data), ranges, |row| Some(self.bytes(row)), out);
    }
}

/// Codes in the narrowest type; its largest value marks a missing row.
pub enum OwnedCodes {
    Narrow(Vec<u8>),
    Wide(Vec<u32>),
}

pub struct Encoded {
    pub codes: OwnedCodes,
    /// The first row of each level.
    pub first_rows: Vec<usize>,
}

/// Encodes a column, or gives `None` as soon as it has more than `max_levels` levels.
pub fn encode(engine: &Engine, keys: &dyn Keys, max_levels: usize) -> Result<Option<Encoded>> {
    if let Some((codes, first_rows)) =
        encode_as(engine, keys, max_levels.min(255), |code| code as u8)?
    {
        return Ok(Some(Encoded { codes: OwnedCodes::Narrow(codes), first_rows }));
    }
    let wide = encode_as(engine, keys, max_levels, |code| code)?;
    Ok(wide.map(|(codes, first_rows)| Encoded { codes: OwnedCodes::Wide(codes), first_rows }))
}

/// Each thread numbers its own share of the rows; later shares are then renumbered to agree.
fn encode_as<T: Copy + Default + Send + Into<u32>>(
    engine: &Engine,
    keys: &dyn Keys,
    max_levels: usize,
    narrow: impl Fn(u32) -> T + Sync,
) -> Result<Option<(Vec<T>, Vec<usize>)>> {
    let mut codes = vec![T::default(); keys.rows()];
    let step = keys.rows().div_ceil(engine.threads()).max(8 * TILE);
    let shares = engine.map(codes.chunks_mut(step).enumerate(), |(index, codes)| {
        let (mut dictionary, mut wide) = (Dictionary::new(codes.len()), [0; TILE]);
        if index > 0 {
            // Every share starts from the same rows, so that most need no renumbering.
            keys.encode(0..TILE, &mut dictionary, &mut wide);
        }
        let rows = index * step..index * step + codes.len();
        for (rows, out) in spans(rows, TILE).zip(codes.chunks_mut(TILE)) {
            engine.check()?;
            keys.encode(rows, &mut dictionary, &mut wide[..out.len()]);
            if dictionary.first_rows.len() > max_levels {
                return Ok(None);
            }
            vectorised!(_ => out.iter_mut().zip(&wide).for_each(|(slot, &code)| *slot = narrow(code)));
        }
        Ok(Some(dictionary))
    })?;
    let Some(shares) = shares.into_iter().collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut shares = shares.into_iter();
    let mut whole = shares.next().unwrap_or_else(|| Dictionary::new(0));
    let renumber = |share: Dictionary| {
        share.first_rows.iter().map(|&row| whole.code(keys.bytes(row), row)).collect()
    };
    let numberings: Vec<Vec<u32>> = shares.map(renumber).collect();
    if whole.first_rows.len() > max_levels {
        return Ok(None);
    }
    let pieces = codes.chunks_mut(step).skip(1).zip(&numberings);
    let pieces =
        pieces.filter(|(_, numbering)| !numbering.iter().copied().eq(0..numbering.len() as u32));
    let pieces = pieces.flat_map(|(codes, numbering)| {
        codes.chunks_mut(128 * TILE).map(move |piece| (piece, numbering))
    });
    engine.map(pieces, |(piece, numbering)| {
        for code in piece {
            *code = narrow(numbering.get((*code).into() as usize).copied().unwrap_or(MISSING));
        }
        Ok(())
    })?;
    Ok(Some((codes, whole.first_rows)))
}
