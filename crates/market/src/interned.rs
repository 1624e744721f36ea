//! Short texts that are kept once, so that copying or comparing one costs a single word.
//!
//! The gate does both hundreds of times for each trade. A text stays for the life of the process,
//! so only validated names belong here.

use std::{
    cmp::Ordering,
    collections::HashMap,
    hash::{Hash, Hasher},
    sync::{LazyLock, PoisonError, RwLock},
};

/// A `&String` and not a `&str`, which would take two words.
#[derive(Clone, Copy)]
pub(crate) struct Interned(&'static String);

static KEPT: LazyLock<RwLock<HashMap<&str, Interned>>> = LazyLock::new(RwLock::default);

impl Interned {
    pub(crate) fn new(text: &str) -> Self {
        if let Some(&known) = KEPT.read().unwrap_or_else(PoisonError::into_inner).get(text) {
            return known;
        }
        let text: &String = Box::leak(Box::new(text.to_owned()));
        *KEPT.write().unwrap_or_else(PoisonError::into_inner).entry(text).or_insert(Self(text))
    }

    pub(crate) fn as_str(self) -> &'static str {
        self.0
    }
}

impl PartialEq for Interned {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Interned {}

/// By the text, so that no order depends on which name was read first.
impl Ord for Interned {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.0.cmp(other.0) }
    }
}

impl PartialOrd for Interned {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Interned {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}
