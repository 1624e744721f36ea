//! SHA-256, written as `sha256sum` prints it.

use std::{fmt, io, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

/// Kept as its 64 hex digits, since that is the form in which it is compared and stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest([u8; Self::LEN]);

impl Digest {
    pub const LEN: usize = 64;
    pub const ZERO: Self = Self([b'0'; Self::LEN]);

    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        let digit = |nibble: u8| if nibble < 10 { b'0' + nibble } else { b'a' + nibble - 10 };
        let mut hex = [0; Self::LEN];
        for (pair, byte) in hex.as_chunks_mut().0.iter_mut().zip(Sha256::digest(bytes)) {
            *pair = [digit(byte >> 4), digit(byte & 15)];
        }
        Self(hex)
    }

    /// The digest of a value's JSON, which is the same however its source was laid out.
    pub fn of_json(value: &impl Serialize) -> Self {
        Self::of(serde_json::to_vec(value).unwrap_or_default())
    }

    /// One that nobody can guess, for keys and tokens.
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self::of(bytes))
    }

    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.0).unwrap_or_default()
    }

    /// Enough digits for a person to tell two digests apart.
    pub fn short(&self) -> &str {
        self.as_str().get(..12).unwrap_or_default()
    }

    /// The first 64 bits, for telling things apart where nobody gains from a collision.
    pub fn fingerprint(&self) -> u64 {
        u64::from_str_radix(self.as_str().get(..16).unwrap_or_default(), 16).unwrap_or_default()
    }
}

impl Default for Digest {
    fn default() -> Self {
        Self::ZERO
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.short())
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let hex = <[u8; Self::LEN]>::try_from(text.as_bytes()).ok();
        let hex = hex.filter(|hex| hex.iter().all(u8::is_ascii_hexdigit));
        hex.map(Self).ok_or("a digest is 64 hex digits")
    }
}
