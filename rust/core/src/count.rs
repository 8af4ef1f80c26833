//! Tables of levels or bins by class, and the recoding of columns.

use std::ops::Range;

use crate::column::{Codes, Column, Labels, Levels, Numbers, TILE, TILE_WORDS};
use crate::engine::{Engine, ensure_memory, spans, split_each};
use crate::locate::Locator;
use crate::{Result, bits, masks};

/// A column whose rows each fall in one slot. The last slot holds the missing values.
pub enum Slotted<'a> {
    Bins(&'a dyn Numbers, Locator),
    Levels(Levels<'a>),
}

impl<'a> Slotted<'a> {
    pub fn new(column: Column<'a>, cuts: Vec<f64>) -> Self {
        match column {
            Column::Numbers(numbers) => Self::Bins(numbers, Locator::new(cuts)),
            Column::Levels(levels) => Self::Levels(levels),
        }
    }

    pub fn slots(&self) -> usize {
        match self {
            Self::Bins(_, locator) => locator.cuts().len() + 2,
            Self::Levels(levels) => levels.count + 1,
        }
    }

    pub(crate) fn read(&self, start: usize, buffer: &mut [f64], out: &mut [u32]) {
        match self {
            Self::Bins(numbers, locator) => locator.bins(numbers.read(start, buffer), out),
            Self::Levels(levels) => levels.zip(start, out, |slot, code| *slot = code as u32),
        }
    }

    /// Whether a sum over a bitset for each slot and class is cheaper than an increment for each
    /// row. Costs are for one tile, in units of a bit count over it.
    fn suits_masks(&self, labels: Labels) -> bool {
        const INCREMENTS: usize = 240;
        const WEIGHTED_SUM: usize = 14;
        // A vector holds eight doubles, or 64 one-byte codes.
        let comparison = match self {
            Self::Bins(..) => 24,
            Self::Levels(Levels { codes: Codes::Narrow(_), .. }) => 3,
            Self::Levels(_) => 12,
        };
        let sum = if labels.weights.is_some() { WEIGHTED_SUM } else { 1 };
        (self.slots() - 1) * (comparison + sum * labels.classes) <= INCREMENTS
    }

    /// Adds to `table` the rows of each class in or below each slot, then takes differences.
    fn count_by_masks(
        &self,
        rows: Range<usize>,
        (labels, classes): (Labels, &[Vec<u64>]),
        buffer: &mut [f64],
        table: &mut [u32],
    ) {
        let mut masks = vec![[0; TILE_WORDS]; self.slots() - 1];
        match self {
            Self::Bins(numbers, locator) => {
                masks::numbers_at_most(
                    numbers.read(rows.start, buffer),
                    locator.cuts(),
                    &mut masks,
                );
            }
            Self::Levels(levels) => {
                for (slot, mask) in masks.iter_mut().enumerate() {
                    masks::codes_between(levels.codes, rows.clone(), 0, slot, mask);
                }
            }
        }
        let width = classes.len();
        vectorised!(_ => for (slot, mask) in masks.iter().enumerate() {
            for (class, members) in classes.iter().enumerate() {
                let at_or_below = labels.common_mass(mask, members);
                let (here, next) = (slot * width + class, (slot + 1) * width + class);
                table[here] = table[here].wrapping_add(at_or_below);
                table[next] = table[next].wrapping_sub(at_or_below);
            }
        });
        let missing = &mut table[(self.slots() - 1) * width..];
        for (cell, members) in missing.iter_mut().zip(classes) {
            *cell = cell.wrapping_add(vectorised!(_ => labels.common_mass(members, members)));
        }
    }

    fn count_by_rows(&self, start: usize, labels: Labels, buffer: &mut [f64], table: &mut [u32]) {
        let slots = &mut [0; TILE][..labels.rows()];
        self.read(start, buffer, slots);
        // The spare last cell takes the rows that have no part, which saves a branch.
        let (classes, spare) = (labels.classes as u32, table.len() as u32 - 1);
        vectorised!(_ => for (slot, &class) in slots.iter_mut().zip(labels.codes) {
            *slot = if (class as u32) < classes { *slot * classes + class as u32 } else { spare };
        });
        let mut add = |cell: u32, weight: u32| {
            table[cell as usize] = table[cell as usize].wrapping_add(weight)
        };
        match labels.weights {
            None => slots.iter().for_each(|&cell| add(cell, 1)),
            Some(weights) => {
                slots.iter().zip(weights).for_each(|(&cell, &weight)| add(cell, weight))
            }
        }
    }
}

/// For each column, its mass by slot (major) and class (minor). Tables of blocks add up.
pub fn count_classes(
    engine: &Engine,
    columns: &[Slotted],
    labels: Labels,
) -> Result<Vec<Vec<u32>>> {
    let cells = |column: &Slotted| column.slots() * labels.classes;
    ensure_memory("counting", 4 * engine.threads() * columns.iter().map(cells).sum::<usize>())?;
    let mut tables = engine.fold_columns(
        (labels.rows(), columns.len()),
        columns.iter().any(|column| matches!(column, Slotted::Bins(x, _) if x.is_interleaved())),
        |column| vec![0u32; cells(&columns[column]) + 1],
        |tables, run, tiles, buffer| {
            let mut classes = vec![None; tiles.len()];
            for (table, column) in tables.iter_mut().zip(&columns[run]) {
                for (rows, classes) in tiles.iter().zip(&mut classes) {
                    let (labels, buffer) = (labels.slice(rows.clone()), &mut buffer[..rows.len()]);
                    if column.suits_masks(labels) {
                        let classes = classes.get_or_insert_with(|| labels.bitsets());
                        column.count_by_masks(rows.clone(), (labels, classes), buffer, table);
                    } else {
                        column.count_by_rows(rows.start, labels, buffer, table);
                    }
                }
            }
        },
        |table, other| {
            table.iter_mut().zip(other).for_each(|(cell, more)| *cell = cell.wrapping_add(more))
        },
    )?;
    tables.iter_mut().for_each(|table| table.truncate(table.len() - 1));
    Ok(tables)
}

/// Writes `lookups[column][slot]` for every row of every column into `outputs`.
pub fn recode<T: Copy + Send + Sync>(
    engine: &Engine,
    columns: &[Slotted],
    lookups: &[&[T]],
    outputs: &mut [&mut [T]],
) -> Result<()> {
    let rows = outputs.first().map_or(0, |out| out.len());
    let step = engine.segment_rows(rows);
    let segments = split_each(outputs.iter_mut().map(|out| &mut **out), step);
    engine.map(segments.into_iter().enumerate(), |(index, mut pieces)| {
        let (mut buffer, mut slots) = (vec![0.0; TILE], [0; TILE]);
        for tile in spans(0..pieces[0].len(), TILE) {
            engine.check()?;
            for ((column, lookup), piece) in columns.iter().zip(lookups).zip(&mut pieces) {
                let (start, out) = (index * step + tile.start, &mut piece[tile.clone()]);
                if let Slotted::Levels(levels) = column {
                    levels.zip(start, out, |cell, code| *cell = lookup[code]);
                    continue;
                }
                column.read(start, &mut buffer[..tile.len()], &mut slots[..tile.len()]);
                out.iter_mut().zip(&slots).for_each(|(cell, &slot)| *cell = lookup[slot as usize]);
            }
        }
        Ok(())
    })?;
    Ok(())
}

/// Gives the code `skip` to each label whose row has a missing value in any column.
pub fn skip_incomplete(
    engine: &Engine,
    columns: &[Column],
    labels: &mut [u16],
    skip: u16,
) -> Result<()> {
    engine.fill_rows(
        labels,
        1,
        || vec![0.0; TILE],
        |buffer, rows, labels| {
            let (mut any, mut mask) = ([0; TILE_WORDS], [0; TILE_WORDS]);
            for column in columns {
                match column {
                    Column::Numbers(numbers) => masks::numbers_missing(
                        numbers.read(rows.start, &mut buffer[..rows.len()]),
                        &mut mask,
                    ),
                    Column::Levels(levels) => masks::codes_between(
                        levels.codes,
                        rows.clone(),
                        levels.count,
                        usize::MAX,
                        &mut mask,
                    ),
                }
                bits::unite(&mut any, &mask);
            }
            bits::for_each(&any, |row| labels[row] = skip);
        },
    )
}

/// Copies a numeric column into `out`.
pub fn copy_numbers(engine: &Engine, column: &dyn Numbers, out: &mut [f64]) -> Result<()> {
    engine.fill_rows(
        out,
        1,
        || vec![0.0; TILE],
        |buffer, rows, out| {
            out.copy_from_slice(column.read(rows.start, &mut buffer[..rows.len()]));
        },
    )
}
