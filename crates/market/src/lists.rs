//! Work on lists that a backtest does for every trade or bar.

/// Values that are tested at once.
const LANES: usize = 16;

/// [`Vec::remove`], which calls out to move what follows even when nothing does.
#[inline(always)]
pub fn remove<T>(list: &mut Vec<T>, place: usize) {
    if place + 1 == list.len() {
        list.truncate(place);
    } else {
        list.remove(place);
    }
}

/// `test` of each pair of values. Bytes, so that it vectorises.
#[inline]
pub fn pairwise(left: &[f64], right: &[f64], test: impl Fn(f64, f64) -> u8) -> Vec<u8> {
    let (chunks, rest) = in_lanes(left, right, &test);
    let mut results = Vec::with_capacity(left.len().div_ceil(LANES));
    results.extend(chunks);
    let mut results = results.into_flattened();
    results.extend(rest);
    results
}

/// The place of the first pair of values that passes `test`.
#[inline(always)]
pub fn first_pair(left: &[f64], right: &[f64], test: impl Fn(f64, f64) -> bool) -> Option<usize> {
    let mask = |left, right| if test(left, right) { u8::MAX } else { 0 };
    let ((chunks, mut rest), mut passed) = (in_lanes(left, right, &mask), 0);
    for masks in chunks.map(u128::from_le_bytes) {
        if masks != 0 {
            return Some(passed + masks.trailing_zeros() as usize / 8);
        }
        passed += LANES;
    }
    Some(passed + rest.position(|mask| mask != 0)?)
}

/// The results for whole chunks, and for the pairs after them.
#[inline(always)]
fn in_lanes(
    left: &[f64],
    right: &[f64],
    test: &impl Fn(f64, f64) -> u8,
) -> (impl Iterator<Item = [u8; LANES]>, impl Iterator<Item = u8>) {
    let length = left.len().min(right.len());
    let (left, last_left) = left.split_at(length).0.as_chunks::<LANES>();
    let (right, last_right) = right.split_at(length).0.as_chunks::<LANES>();
    #[expect(clippy::indexing_slicing, reason = "all three arrays have the same length")]
    let chunks = left.iter().zip(right).map(
        #[inline(always)]
        |(left, right)| std::array::from_fn(|lane| test(left[lane], right[lane])),
    );
    (chunks, last_left.iter().zip(last_right).map(|(&left, &right)| test(left, right)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_is_reached_whatever_the_length() {
        for length in 0..40 {
            for place in 0..length {
                let values: Vec<_> = (0..length).map(|at| f64::from(at >= place)).collect();
                let halves = [0.5; 40];

                assert_eq!(first_pair(&values, &halves, |a, b| a > b), Some(place));
                assert_eq!(first_pair(&values, &halves, |a, b| a > b + 1.0), None);
                let expected: Vec<_> = values.iter().map(|&value| value as u8).collect();
                assert_eq!(pairwise(&values, &halves, |a, b| u8::from(a > b)), expected);
            }
        }
    }
}
