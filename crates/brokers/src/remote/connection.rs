//! The credential store: one owner-only file in the home for each connection to a broker.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use checkrein_kernel::BrokerKind;
use checkrein_market::Time;
use checkrein_net::Address;
use checkrein_store::{Digest, Durability, FileError, Home, stems_in};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const FORMAT: u32 = 1;

/// Text that cannot be printed by accident.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// Shorter text is no key, and hiding it would garble ordinary words.
    const SHORTEST: usize = 6;

    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// `text` without this secret, which a server may quote in its complaint.
    pub fn hide_in(&self, text: &str) -> String {
        if self.0.len() < Self::SHORTEST { text.into() } else { text.replace(&self.0, "[hidden]") }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

/// How to reach one account. One that no mandate lists gives only prices.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    format: u32,
    pub broker: BrokerKind,
    /// Takes the place of all the broker's hosts.
    pub url: Option<Address>,
    /// The user name, or the key's id.
    pub key: Secret,
    pub secret: Secret,
    /// Whether to use the live host of a broker that also has one for paper trading.
    pub live: bool,
    /// For `mcp`, the registered program.
    pub connector: Option<String>,
    /// The broker's own id of the account.
    pub account: String,
    /// When it was added. Nothing earlier is read from the broker's history.
    pub since: Time,
}

impl Connection {
    /// With the broker's own hosts, and no account chosen yet.
    pub fn new(broker: BrokerKind, key: Secret, secret: Secret) -> Self {
        let (url, live, connector, account, since) = Default::default();
        Self { format: FORMAT, broker, url, key, secret, live, connector, account, since }
    }

    pub fn read(home: &Home, name: &str) -> Result<Option<Self>, FileError> {
        let path = path(home, name);
        match read_private::<Self>(home, &path)? {
            Some(connection) if connection.format != FORMAT => {
                Err(FileError::new(&path, io::Error::other("it is from another version")))
            }
            connection => Ok(connection),
        }
    }

    pub fn save(&self, home: &Home, name: &str) -> Result<(), FileError> {
        home.disk().write_json(&path(home, name), self, Durability::Synced)
    }

    /// Its session's token goes too, unless another connection shares that.
    pub fn remove(home: &Home, name: &str) -> Result<(), FileError> {
        let session = Self::read(home, name).ok().flatten().map(|gone| gone.session_path(home));
        let remove = |path: PathBuf| home.disk().remove(&path).map_err(FileError::at(&path));
        remove(path(home, name))?;
        let is_unused = |session: &PathBuf| {
            Self::all(home).iter().all(|(_, kept)| kept.session_path(home) != *session)
        };
        session.filter(is_unused).map_or(Ok(()), remove)
    }

    /// In alphabetical order.
    pub fn names(home: &Home) -> Vec<String> {
        stems_in(&folder(home), ".json")
    }

    /// All that can be read, by name.
    pub fn all(home: &Home) -> Vec<(String, Self)> {
        let read = |name: String| Some((name.clone(), Self::read(home, &name).ok()??));
        Self::names(home).into_iter().filter_map(read).collect()
    }

    /// The same for all connections that the broker counts as one user. It reveals no key.
    pub fn login(&self) -> String {
        let Self { broker, url, key, live, connector, .. } = self;
        format!("{broker}-{}", Digest::of_json(&(url, key, live, connector)).short())
    }

    /// `url`, or else `usual`.
    pub fn host(&self, usual: &str) -> Result<Address, checkrein_net::BadAddress> {
        self.url.clone().map_or_else(|| usual.parse(), Ok)
    }

    /// Where the token of this login is kept, for a broker that gives one.
    pub fn session_path(&self, home: &Home) -> PathBuf {
        folder(home)
            .join(format!("{}.session", Digest::of_json(&(self.login(), &self.secret)).short()))
    }
}

fn folder(home: &Home) -> PathBuf {
    home.path().join("credentials")
}

fn path(home: &Home, name: &str) -> PathBuf {
    folder(home).join(format!("{name}.json"))
}

/// A parser's complaint quotes what it read, so it is left out.
fn read_private<T: DeserializeOwned>(home: &Home, path: &Path) -> Result<Option<T>, FileError> {
    let damaged = |_| FileError::new(path, io::Error::other("it is damaged"));
    let bytes = home.disk().read(path, 64 << 10)?;
    bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()
}
