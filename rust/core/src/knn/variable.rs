//! One column of the training table, with what every search needs to know about it.

/// Values are finite. A categorical variable holds level numbers, at distance 1 from each other.
pub struct Variable<'a> {
    pub values: &'a [f64],
    pub categorical: bool,
    /// Each row's place among the distinct values, and how many of those there are.
    pub(super) ranks: Vec<u32>,
    pub(super) distinct: usize,
    /// The most rows that share one value.
    pub(super) most_twins: usize,
    pub(super) middle: f64,
    /// The greatest distance from `middle`.
    pub(super) reach: f64,
}

impl<'a> Variable<'a> {
    pub fn new(values: &'a [f64], categorical: bool) -> Self {
        let mut sorted: Vec<(i64, u32)> =
            values.iter().map(|&value| crate::column::sort_key(value)).zip(0..).collect();
        sorted.sort_unstable_by_key(|&(key, _)| key);
        let (mut ranks, mut distinct, mut most_twins) = (vec![0; values.len()], 0, 0);
        for twins in sorted.chunk_by(|left, right| left.0 == right.0) {
            twins.iter().for_each(|&(_, row)| ranks[row as usize] = distinct as u32);
            (distinct, most_twins) = (distinct + 1, twins.len().max(most_twins));
        }
        let at = |place: usize| values[sorted[place].1 as usize];
        let middle = at(values.len() / 2);
        Self {
            values,
            categorical,
            ranks,
            distinct,
            most_twins,
            middle,
            reach: (middle - at(0)).max(at(values.len() - 1) - middle),
        }
    }
}

fn median(values: &mut [f64]) -> f64 {
    let even = values.len().is_multiple_of(2);
    let (below, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if even { middle.midpoint(below.iter().copied().fold(f64::MIN, f64::max)) } else { middle }
}

/// Fills the gaps of a column with its median. Returns that median, the sample standard
/// deviation and the median absolute deviation, none of which depends on row order.
pub fn spreads(values: &mut [f64]) -> (f64, f64, f64) {
    let mut sorted: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let middle = if sorted.is_empty() { 0.0 } else { median(&mut sorted) };
    values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = middle);
    sorted.resize(values.len(), middle);
    sorted.sort_unstable_by(f64::total_cmp);
    let rows = values.len() as f64;
    let mean = sorted.iter().map(|value| value - middle).sum::<f64>() / rows;
    let squares: f64 = sorted.iter().map(|value| (value - middle - mean).powi(2)).sum();
    sorted.iter_mut().for_each(|value| *value = (*value - middle).abs());
    (middle, (squares / (rows - 1.0).max(1.0)).sqrt(), median(&mut sorted))
}
