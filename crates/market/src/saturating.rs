//! Sums that stop at the ends of the range.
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
fn limit(rose: bool) -> i64 {
    cold_path();
    if rose { i64::MAX } else { i64::MIN }
}
