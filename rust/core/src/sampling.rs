//! A stratified systematic sample (Madow 1949, "On the theory of systematic sampling, II").
//!
//! The rows of a class lie end to end, each as long as its weight. That line is cut into equal
//! steps, with one seeded point in each, and a row is drawn once for each point on it. A block needs
//! only the weight that came before it, and a row of weight three is drawn as three copies would be.

use crate::Result;
use crate::column::{Column, Labels};
use crate::engine::Engine;
use crate::random::{mix, uniform};

/// The rows drawn, in order, and how many points fell on each.
#[derive(Default)]
pub struct Draw {
    pub rows: Vec<u32>,
    pub hits: Vec<u32>,
}

struct Stratum {
    step: f64,
    seed: u64,
    /// The weight so far, the number of the next point, and its place.
    passed: u64,
    point: u64,
    next: f64,
}

impl Stratum {
    fn new(step: f64, passed: u64, seed: u64) -> Self {
        let point = if step > 0.0 { ((passed as f64 / step) as u64).saturating_sub(1) } else { 0 };
        let mut stratum = Self { step, seed, passed, point, next: 0.0 };
        if step > 0.0 {
            stratum.next = stratum.place();
            stratum.pass(0);
        }
        stratum
    }

    fn place(&self) -> f64 {
        (self.point as f64 + uniform(self.seed ^ self.point)) * self.step
    }

    /// Moves past a row, and counts the points on it.
    #[inline(always)]
    fn pass(&mut self, weight: u32) -> u32 {
        self.passed += weight as u64;
        let first = self.point;
        while self.next < self.passed as i64 as f64 {
            self.point += 1;
            self.next = self.place();
        }
        (self.point - first) as u32
    }
}

/// `steps` holds the weight between two points, for each class; with a step of zero, every row is
/// drawn and has no hits. `before` holds each class's weight in earlier blocks.
pub fn draw(labels: Labels, steps: &[f64], before: &[u64], seed: u64) -> Draw {
    let stratum =
        |class: usize| Stratum::new(steps[class], before[class], mix(seed) ^ mix(!(class as u64)));
    let mut strata: Vec<Stratum> = (0..labels.classes).map(stratum).collect();
    let mut drawn = Draw::default();
    for (row, &class) in labels.codes.iter().enumerate() {
        let Some(stratum) = strata.get_mut(class as usize) else { continue };
        let hits = if stratum.step > 0.0 { stratum.pass(labels.weight(row)) } else { 0 };
        if hits > 0 || stratum.step == 0.0 {
            drawn.rows.push(row as u32);
            drawn.hits.push(hits);
        }
    }
    drawn
}

/// Copies some rows of each column, one column after another. Levels become their codes, and
/// missing values NaN.
pub fn gather(engine: &Engine, columns: &[Column], rows: &[u32], out: &mut [f64]) -> Result<()> {
    let pieces = columns.iter().zip(out.chunks_mut(rows.len().max(1)));
    engine.map(pieces, |(column, out)| {
        match column {
            Column::Numbers(numbers) => numbers.gather(rows, out),
            Column::Levels(levels) => {
                for (slot, &row) in out.iter_mut().zip(rows) {
                    let code = levels.codes.get(row as usize);
                    *slot = if (code as usize) < levels.count { code as f64 } else { f64::NAN };
                }
            }
        }
        Ok(())
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_and_weights_draw_what_the_repeated_table_does() {
        let weights: Vec<u32> = (0..500).map(|row| 1 + mix(row) as u32 % 9).collect();
        let owners: Vec<u32> =
            (0..).zip(&weights).flat_map(|(row, &n)| vec![row; n as usize]).collect();
        let zeros = vec![0; owners.len()];
        let expand = |drawn: Draw| -> Vec<u32> {
            drawn
                .rows
                .iter()
                .zip(drawn.hits)
                .flat_map(|(&row, hits)| vec![row; hits as usize])
                .collect()
        };
        let weighted = Labels { codes: &zeros[..500], classes: 1, weights: Some(&weights) };
        let expected = expand(draw(weighted, &[3.7], &[0], 5));
        let mut found = Vec::new();
        for block in crate::engine::spans(0..owners.len(), 301) {
            let drawn =
                draw(Labels::new(&zeros[block.clone()], 1), &[3.7], &[block.start as u64], 5);
            found.extend(expand(drawn).iter().map(|&row| owners[block.start + row as usize]));
        }
        assert_eq!(found, expected);
        assert!((found.len() as f64 - owners.len() as f64 / 3.7).abs() <= 1.0);
    }
}
