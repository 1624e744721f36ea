//! Why something could not be done, in words for whoever asked.

use std::fmt;

/// Any error becomes one, so it is not an [`Error`](std::error::Error) itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure(pub String);

impl Failure {
    pub fn new(why: impl Into<String>) -> Self {
        Self(why.into())
    }

    /// For `map_err`: says what the error is about, such as a file.
    pub fn about<E: fmt::Display>(subject: impl fmt::Display) -> impl Fn(E) -> Self {
        move |error| Self(format!("{subject}: {error}"))
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Returns a [`Failure`] with this formatted text.
#[macro_export]
macro_rules! fail {
    ($($text:tt)+) => {
        return Err($crate::Failure(format!($($text)+)))
    };
}
