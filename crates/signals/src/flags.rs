//! The answers of one test, as a byte for each row: 1 where it held, and otherwise 0.

use std::mem;

use checkrein_market::lists;

use crate::evaluator::Rows;

/// Flags in a word.
const WIDTH: usize = u64::BITS as usize;

#[inline]
pub(crate) fn pairwise(left: &[f64], right: &[f64], test: impl Fn(f64, f64) -> bool) -> Vec<u8> {
    lists::pairwise(left, right, |left, right| test(left, right).into())
}

pub(crate) fn intersect(flags: &mut [u8], with: &[u8]) {
    flags.iter_mut().zip(with).for_each(|(flag, other)| *flag &= other);
}

pub(crate) fn flagged(rows: &Rows, flags: &[u8]) -> Vec<usize> {
    rows_of(rows, words(flags))
}

/// The first row of each run of flags.
pub(crate) fn first_flagged(rows: &Rows, flags: &[u8]) -> Vec<usize> {
    let mut last = 0;
    let firsts = |word: u64| word & !(word << 1 | mem::replace(&mut last, word >> (WIDTH - 1)));
    rows_of(rows, words(flags).map(firsts))
}

/// Flags as bits, the first of them lowest. Signals lie too close together for `memchr` to pay.
#[inline]
fn words(flags: &[u8]) -> impl Iterator<Item = u64> {
    /// Multiplying by this gathers the lowest bit of each byte in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let eight = |flags| u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56;
    let word = move |flags: &[u8; WIDTH]| {
        flags.as_chunks().0.iter().rev().fold(0, |word, &flags| word << 8 | eight(flags))
    };
    let (whole, rest) = flags.as_chunks();
    let last = rest.iter().rev().fold(0, |word, &flag| word << 1 | u64::from(flag));
    whole.iter().map(word).chain([last])
}

#[inline]
fn rows_of(rows: &Rows, words: impl Iterator<Item = u64>) -> Vec<usize> {
    let mut found = Vec::new();
    for (index, mut word) in words.enumerate() {
        while word != 0 {
            found.extend(rows.nth(index * WIDTH + word.trailing_zeros() as usize));
            word &= word - 1;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_found_wherever_it_lies_among_the_words() {
        for length in [1, 63, 64, 65, 128, 140] {
            let rows = Rows::Span(7..7 + length);
            for (start, end) in (0..length).flat_map(|a| (a + 1..=length).map(move |b| (a, b))) {
                let flags: Vec<_> =
                    (0..length).map(|at| (start..end).contains(&at).into()).collect();

                assert_eq!(flagged(&rows, &flags), Vec::from_iter(7 + start..7 + end));
                assert_eq!(first_flagged(&rows, &flags), [7 + start]);
            }
        }
    }
}
