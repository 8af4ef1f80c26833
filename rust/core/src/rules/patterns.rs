//! Rows counted by their class and the pattern of rules that fire on them. That is all that a
//! fit of the rules' weights needs, and the counts of blocks merge exactly.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::bits;
use crate::column::{Labels, Mask, TILE_WORDS};
use crate::random::mix;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Cell {
    hash: u64,
    mass: u32,
    class: u16,
}

/// Counting gives up once there are more than `capacity` patterns.
#[derive(Clone, Serialize, Deserialize)]
pub struct Patterns {
    rules: usize,
    capacity: usize,
    cells: Vec<Cell>,
    /// By cell: a bit for each rule.
    keys: Vec<u64>,
    #[serde(skip)]
    places: HashMap<u64, u32>,
}

/// A weighted row for each pattern and class.
pub struct PatternRows {
    /// A bitset over those rows for each rule.
    pub covers: Vec<u64>,
    pub classes: Vec<u16>,
    pub masses: Vec<u32>,
}

impl Patterns {
    pub fn new(rules: usize, capacity: usize) -> Self {
        Self { rules, capacity, cells: Vec::new(), keys: Vec::new(), places: HashMap::default() }
    }

    fn width(&self) -> usize {
        self.rules.div_ceil(64).max(1)
    }

    pub fn is_over_capacity(&self) -> bool {
        self.cells.len() > self.capacity
    }

    #[inline(always)]
    fn add(&mut self, cell: Cell, key: impl Iterator<Item = u64>) {
        let fresh = self.cells.len() as u32;
        match *self.places.entry(cell.hash).or_insert(fresh) {
            place if place < fresh => self.cells[place as usize].mass += cell.mass,
            _ => {
                self.cells.push(cell);
                self.keys.extend(key);
            }
        }
    }

    /// Counts a tile of rows, given the rows that each rule covers.
    pub(super) fn add_tile(&mut self, covers: &[Mask], labels: Labels) {
        let mut keys = vec![[0; 64]; self.width()];
        for (word, classes) in (0..TILE_WORDS).zip(labels.codes.chunks(64)) {
            for (square, covers) in keys.iter_mut().zip(covers.chunks(64)) {
                square.fill(0);
                square.iter_mut().zip(covers).for_each(|(row, cover)| *row = cover[word]);
                bits::transpose(square);
            }
            for (row, &class) in classes.iter().enumerate() {
                if (class as usize) < labels.classes {
                    let key = keys.iter().map(|square| square[row]);
                    let hash = key.clone().fold(mix(class as u64), |hash, word| mix(hash ^ word));
                    self.add(Cell { hash, mass: labels.weight(64 * word + row), class }, key);
                }
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        if self.places.len() < self.cells.len() {
            self.places = self.cells.iter().map(|cell| cell.hash).zip(0..).collect();
        }
        for (&cell, key) in other.cells.iter().zip(other.keys.chunks(other.width())) {
            if self.is_over_capacity() {
                return;
            }
            self.add(cell, key.iter().copied());
        }
    }

    /// The rows, in an order that does not depend on the table's.
    pub fn rows(&self) -> PatternRows {
        let mut order: Vec<usize> = (0..self.cells.len()).collect();
        order.sort_unstable_by_key(|&place| self.cells[place].hash);
        let (width, words) = (self.width(), order.len().div_ceil(64));
        let mut covers = vec![0; self.rules * words];
        for (row, &place) in order.iter().enumerate() {
            bits::for_each(&self.keys[place * width..][..width], |rule| {
                covers[rule * words + row / 64] |= 1 << (row % 64)
            });
        }
        let cells = order.iter().map(|&place| (self.cells[place].class, self.cells[place].mass));
        let (classes, masses) = cells.unzip();
        PatternRows { covers, classes, masses }
    }
}
