//! Arithmetic that stops at the ends of the range.
//!
//! The standard ones work out the limit every time, to avoid a branch that is never taken here.

use std::hint::cold_path;

#[inline]
pub(crate) fn add(a: i64, b: i64) -> i64 {
    a.checked_add(b).unwrap_or_else(|| limit(b > 0))
}

#[inline]
pub(crate) fn sub(a: i64, b: i64) -> i64 {
    a.checked_sub(b).unwrap_or_else(|| limit(b < 0))
}

#[inline]
pub(crate) fn mul(a: i64, b: i64) -> i64 {
    a.checked_mul(b).unwrap_or_else(|| limit((a < 0) == (b < 0)))
}

/// `a * numerator / denominator`, rounded toward zero. Zero for a denominator of zero.
#[cold]
pub(crate) fn scale(a: i64, numerator: i64, denominator: i64) -> i64 {
    // Dividing 128 bits is a library call.
    let small = a.checked_mul(numerator).and_then(|exact| exact.checked_div(denominator));
    small.unwrap_or_else(|| {
        let exact = i128::from(a) * i128::from(numerator);
        let quotient = exact.checked_div(denominator.into()).unwrap_or(0);
        quotient.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    })
}

#[inline]
fn limit(rose: bool) -> i64 {
    cold_path();
    if rose { i64::MAX } else { i64::MIN }
}
