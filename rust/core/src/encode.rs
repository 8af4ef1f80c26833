//! Dictionary encoding of text and other byte strings.
//!
//! A short value is looked up as one 128-bit integer, without touching its bytes again.

use std::ops::Range;

use foldhash::HashMap;

use crate::Result;
use crate::column::BLOCK;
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

/// Numbers distinct values in the order of their first rows.
pub struct Dictionary<'a> {
    /// Two recent short keys for each hash, with their codes.
    recent: Vec<[(u128, u32); 2]>,
    codes: HashMap<&'a [u8], u32>,
    first_rows: Vec<usize>,
}

impl<'a> Dictionary<'a> {
    /// No short key equals this, because every layout stores a small length in it.
    const VACANT: u128 = u128::MAX;

    fn new(rows: usize) -> Self {
        let slots = (rows / 8).clamp(16, 4096).next_power_of_two();
        Self {
            recent: vec![[(Self::VACANT, 0); 2]; slots],
            codes: HashMap::default(),
            first_rows: Vec::new(),
        }
    }

    #[inline(never)]
    pub fn code(&mut self, bytes: &'a [u8], row: usize) -> u32 {
        *self.codes.entry(bytes).or_insert_with(|| {
            self.first_rows.push(row);
            self.first_rows.len() as u32 - 1
        })
    }

    /// The code of a value that `key` identifies exactly.
    #[inline(always)]
    pub fn code_short(&mut self, key: u128, row: usize, bytes: impl FnOnce() -> &'a [u8]) -> u32 {
        let mixed = (key as u64 ^ ((key >> 64) as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = (mixed >> 52) as usize & (self.recent.len() - 1);
        let [first, second] = &self.recent[slot];
        if first.0 == key {
            return first.1;
        }
        if second.0 == key {
            return second.1;
        }
        let code = self.code(bytes(), row);
        self.recent[slot] = [(key, code), self.recent[slot][0]];
        code
    }

    /// The code of `data[range]`. Reading past a short value saves a copy of varying length.
    #[inline(always)]
    pub fn code_at(&mut self, data: &'a [u8], range: Range<usize>, row: usize) -> u32 {
        const KEEP: [u128; 16] = {
            let (mut masks, mut length) = ([0; 16], 0);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let length = range.end.wrapping_sub(range.start);
        match data.get(range.start..).and_then(|rest| rest.first_chunk::<16>()) {
            Some(window) if length < 16 => {
                let key = u128::from_le_bytes(*window) & KEEP[length] | (length as u128) << 120;
                self.code_short(key, row, || &data[range])
            }
            _ => self.code(&data[range], row),
        }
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
        for (row, slot) in rows.zip(out) {
            *slot = dictionary.code_at(self.data, row * self.width..(row + 1) * self.width, row);
        }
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
    let step = keys.rows().div_ceil(engine.threads()).max(8 * BLOCK);
    let shares = engine.map(codes.chunks_mut(step).enumerate(), |(index, codes)| {
        let (mut dictionary, mut wide) = (Dictionary::new(codes.len()), [0; BLOCK]);
        let rows = index * step..index * step + codes.len();
        for (rows, out) in spans(rows, BLOCK).zip(codes.chunks_mut(BLOCK)) {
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
    let pieces = pieces.flat_map(|(codes, numbering)| {
        codes.chunks_mut(128 * BLOCK).map(move |piece| (piece, numbering))
    });
    engine.map(pieces, |(piece, numbering)| {
        for code in piece {
            *code = narrow(numbering.get((*code).into() as usize).copied().unwrap_or(MISSING));
        }
        Ok(())
    })?;
    Ok(Some((codes, whole.first_rows)))
}
