//! A Cholesky factor that gains and loses one variable at a time.

use fearless_simd::{f64x8, prelude::*};

use crate::lasso::panels::add_lanes;

/// Keeps the factor positive where rules are sums of other rules.
const RIDGE: f64 = 1e-8;

/// The lower triangle, by rows.
#[derive(Clone, Default)]
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
}

/// A dot product in sixteen fixed lanes, so that every vector width gives the same bits.
#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<16>(), right.as_chunks::<16>());
    let (mut low, mut high) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for (left, right) in left.iter().zip(right) {
        low += f64x8::from_slice(simd, &left[..8]) * f64x8::from_slice(simd, &right[..8]);
        high += f64x8::from_slice(simd, &left[8..]) * f64x8::from_slice(simd, &right[8..]);
    }
    add_lanes((low + high).to_array())
        + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f64>()
}

/// Continues the forward substitution of a vector through `rows`.
fn substitute(rows: &[Vec<f64>], vector: &mut [f64]) {
    vectorised!(simd => for row in rows {
        let place = row.len() - 1;
        vector[place] = (vector[place] - dot(simd, &row[..place], &vector[..place])) / row[place];
    })
}

/// The forward substitution of eight vectors, one in each lane, through `N` more rows.
#[inline(always)]
fn substitute_lanes<S: Simd, const N: usize>(
    simd: S,
    rows: &[Vec<f64>; N],
    lanes: &mut [[f64; 8]],
) {
    let first = rows[0].len() - 1;
    let (mut rests, mut heads) = ([f64x8::splat(simd, 0.0); N], [&[][..]; N]);
    for row in 0..N {
        (rests[row], heads[row]) =
            (f64x8::from_slice(simd, &lanes[first + row]), &rows[row][..first]);
    }
    for (place, known) in lanes[..first].iter().enumerate() {
        let known = f64x8::from_slice(simd, known);
        for row in 0..N {
            rests[row] -= known * heads[row][place];
        }
    }
    for (place, (row, mut rest)) in (first..).zip(rows.iter().zip(rests)) {
        for (known, &factor) in lanes[first..place].iter().zip(&row[first..]) {
            rest -= f64x8::from_slice(simd, known) * factor;
        }
        lanes[place] = (rest / row[place]).to_array();
    }
}

impl Cholesky {
    /// The part of [`Self::append`] that threads can do side by side.
    pub fn prepare(&self, columns: &mut [Vec<f64>]) {
        for columns in columns.chunks_mut(8) {
            let mut lanes = vec![[0.0; 8]; self.rows.len()];
            for (lane, column) in columns.iter().enumerate() {
                lanes.iter_mut().zip(column).for_each(|(lanes, &value)| lanes[lane] = value);
            }
            let (whole, rest) = self.rows.as_chunks::<6>();
            vectorised!(simd => {
                for rows in whole {
                    substitute_lanes(simd, rows, &mut lanes);
                }
                for row in rest {
                    substitute_lanes(simd, std::array::from_ref(row), &mut lanes);
                }
            });
            for (lane, column) in columns.iter_mut().enumerate() {
                column.iter_mut().zip(&lanes).for_each(|(value, lanes)| *value = lanes[lane]);
            }
        }
    }

    /// Adds variables from their prepared columns of the matrix, each down to its diagonal.
    pub fn append(&mut self, columns: Vec<Vec<f64>>) {
        let known = self.rows.len();
        for mut row in columns {
            substitute(&self.rows[known..], &mut row);
            let place = self.rows.len();
            let explained = vectorised!(simd => dot(simd, &row[..place], &row[..place]));
            let floor = RIDGE * row[place] + 1e-30;
            row[place] = ((row[place] - explained).max(0.0) + floor).sqrt();
            self.rows.push(row);
        }
    }

    /// Removes a variable. Rotations fold its column into the later ones.
    pub fn remove(&mut self, place: usize) {
        self.rows.remove(place);
        let mut rotations: Vec<(f64, f64)> = Vec::new();
        // Four rows at a time, because each row's rotations must run one after another.
        for rows in self.rows[place..].chunks_mut(4) {
            let shared = rotations.len();
            if let [a, b, c, d] = rows {
                let mut tails = [a, b, c, d].map(|row| &mut row[place..=place + shared]);
                let mut carried = [0, 1, 2, 3].map(|row| tails[row][0]);
                for (at, &rotation) in rotations.iter().enumerate() {
                    for (tail, carried) in tails.iter_mut().zip(&mut carried) {
                        (tail[at], *carried) = rotate(*carried, tail[at + 1], rotation);
                    }
                }
                tails.iter_mut().zip(carried).for_each(|(tail, carried)| tail[shared] = carried);
            }
            let done = if rows.len() == 4 { shared } else { 0 };
            for row in rows {
                for (at, &rotation) in (place..).zip(&rotations).skip(done) {
                    (row[at], row[at + 1]) = rotate(row[at], row[at + 1], rotation);
                }
                let (extra, last) = (row.pop().unwrap_or(0.0), row.len() - 1);
                let length = (row[last] * row[last] + extra * extra).sqrt();
                rotations.push((row[last] / length, extra / length));
                row[last] = length;
            }
        }
    }

    pub fn solve(&self, mut vector: Vec<f64>) -> Vec<f64> {
        substitute(&self.rows, &mut vector);
        vectorised!(_ => for (place, row) in self.rows.iter().enumerate().rev() {
            let value = vector[place] / row[place];
            vector[..place].iter_mut().zip(row).for_each(|(entry, factor)| *entry -= factor * value);
            vector[place] = value;
        });
        vector
    }
}

#[inline(always)]
fn rotate(left: f64, right: f64, (cosine, sine): (f64, f64)) -> (f64, f64) {
    (cosine * left + sine * right, cosine * right - sine * left)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solves_the_smaller_system_after_a_removal() {
        let entry = |row: usize, column: usize| {
            1.0 / (1.0 + row.abs_diff(column) as f64) + (row == column) as u8 as f64
        };
        for gone in [0, 7, 22] {
            let mut factor = Cholesky::default();
            factor.append(
                (0..23).map(|row| (0..=row).map(|column| entry(row, column)).collect()).collect(),
            );
            factor.remove(gone);
            let kept: Vec<usize> = (0..23).filter(|&row| row != gone).collect();
            let product = kept
                .iter()
                .map(|&row| kept.iter().map(|&column| entry(row, column) * column as f64).sum())
                .collect();
            for (found, &column) in factor.solve(product).iter().zip(&kept) {
                assert!((found - column as f64).abs() < 1e-5);
            }
        }
    }
}
