//! The class shares of a group of rows, and the loss to expect from them on new rows.

/// A group's shares are drawn towards those of a wider one, as if by this many more rows.
pub(super) const SMOOTHING_ROWS: f64 = 2.0;
/// The part of each row that is left out of its own shares, which charges for estimating those.
const LEFT_OUT: f64 = 0.5;
/// In a fitted model, a group that gains this many nats goes half way from its parent's shares
/// to its own; less is needed as less of the class is left unexplained.
const HALF_WAY_GAIN: f64 = 7.0;

pub(super) fn smoothed(counts: &[f64], prior: &[f64]) -> Vec<f64> {
    let total = counts.iter().sum::<f64>() + SMOOTHING_ROWS;
    counts
        .iter()
        .zip(prior)
        .map(|(count, share)| (count + SMOOTHING_ROWS * share) / total)
        .collect()
}

/// The loss of a group is this term for all its rows, with a share of one, less the term of each
/// class.
#[inline]
pub(super) fn loss_term(count: f64, share: f64) -> f64 {
    if count < 1e-9 {
        return 0.0;
    }
    count * libm::log(count - LEFT_OUT * count.min(1.0) + SMOOTHING_ROWS * share)
}

pub(super) fn loss(counts: &[f64], prior: &[f64]) -> f64 {
    let of_classes: f64 =
        counts.iter().zip(prior).map(|(&count, &share)| loss_term(count, share)).sum();
    loss_term(counts.iter().sum(), 1.0) - of_classes
}

fn normalised(values: Vec<f64>) -> Vec<f64> {
    let total = values.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    values.into_iter().map(|value| value / total).collect()
}

fn log_likelihood(counts: &[f64], shares: &[f64]) -> f64 {
    let present = counts.iter().zip(shares).filter(|(count, _)| **count > 0.0);
    present.map(|(count, &share)| count * libm::log(share)).sum()
}

/// The shares that a fitted model gives each node of a tree, from the node's `counts` of each
/// class. Each is drawn towards its parent by one row; and if the nodes `were_picked` for looking
/// extreme, the more so the weaker its evidence. The root is first, and parents precede children.
pub fn shrunk_shares(counts: &[&[f64]], parents: &[usize], were_picked: bool) -> Vec<Vec<f64>> {
    let plain: Vec<Vec<f64>> = counts.iter().map(|own| normalised(own.to_vec())).collect();
    let fits: Vec<f64> =
        counts.iter().zip(&plain).map(|(own, shares)| log_likelihood(own, shares)).collect();
    let mut children = vec![Vec::new(); counts.len()];
    (1..counts.len()).for_each(|node| children[parents[node]].push(node));
    let mut fits_of_leaves = fits.clone();
    for (node, below) in children.iter().enumerate().rev().filter(|(_, below)| !below.is_empty()) {
        fits_of_leaves[node] = below.iter().map(|&child| fits_of_leaves[child]).sum();
    }

    let mut shares = vec![plain[0].clone()];
    for (node, &parent) in parents.iter().enumerate().skip(1) {
        let gain = match children[parent][..] {
            [left, right] => fits[left] + fits[right] - fits[parent],
            _ => fits[node] - log_likelihood(counts[node], &plain[parent]),
        };
        let unexplained = (fits_of_leaves[parent] / fits[parent].min(-1e-9)).max(1e-6);
        let (gain, rows) = (gain.max(0.0), counts[node].iter().sum::<f64>());
        let evidence =
            if were_picked { gain / (gain + HALF_WAY_GAIN * unexplained.sqrt()) } else { 1.0 };
        let trust = evidence * rows / (rows + 1.0);
        // What moved the parent's shares moves the node's own too.
        let moved = plain[node].iter().zip(&plain[parent]).zip(&shares[parent]);
        let own = normalised(
            moved.map(|((own, before), after)| own * after / before.max(1e-12)).collect(),
        );
        let mixed =
            own.iter().zip(&shares[parent]).map(|(own, wider)| trust * own + (1.0 - trust) * wider);
        shares.push(mixed.collect());
    }
    shares
}
