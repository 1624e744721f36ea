//! Search. The index is a cache in the home, and holds ids, dates and words but no content.
//!
//! 1. Each hit is read from its file and checked, so the index can vouch for nothing.
//! 2. A folder is listed again only when it has changed, so a search costs the same at any size.
//! 3. An index that cannot be used is thrown away and made again.

use std::{collections::HashMap, fs};

use checkrein_market::{Symbol, Time};
use checkrein_store::Digest;
use rusqlite::{Connection, OpenFlags, OptionalExtension, named_params, params};

use super::{Found, Id, Kind, Record, Trail, keys};
use crate::{Error, folder::Folder};

type Result<T, E = rusqlite::Error> = std::result::Result<T, E>;

/// Part of the file's name, so that versions never share one.
const FORMAT: u32 = 1;
/// Relevance is worked out for this many matches, the newest.
const RANKED: usize = 300;
const SCHEMA: &str = "
    BEGIN;
    CREATE TABLE folders (kind TEXT PRIMARY KEY, stamp INTEGER);
    CREATE TABLE records (
        row INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, stamp INTEGER, is_flawed INTEGER,
        recorded INTEGER, known INTEGER, symbol TEXT, run TEXT, next TEXT
    );
    CREATE INDEX by_time ON records (recorded);
    CREATE INDEX by_kind ON records (kind, recorded);
    CREATE INDEX flawed ON records (id, stamp) WHERE is_flawed;
    CREATE VIRTUAL TABLE words USING fts5 (
        heading, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61'
    );
    COMMIT;";
/// A file with no dates cannot be shown to have been known by a cutoff.
const FILTER: &str = "
    ifnull(r.recorded <= :horizon, true) AND (:cutoff IS NULL OR r.known <= :cutoff)
    AND (:symbol IS NULL OR r.symbol = :symbol) AND (:run IS NULL OR :run IN (r.run, r.id))
    AND NOT EXISTS (
        SELECT 1 FROM records later WHERE later.id = r.next AND NOT later.is_flawed
        AND later.recorded <= :horizon AND (:cutoff IS NULL OR later.known <= :cutoff)
    )";

#[derive(Debug, Clone, Default)]
pub struct Query {
    /// Records with all of these words, or else with any. With none, the newest come first.
    pub words: String,
    pub kind: Option<Kind>,
    pub symbol: Option<Symbol>,
    pub run: Option<Id>,
    /// Leaves out what was not known by then.
    pub cutoff: Option<Time>,
    pub offset: usize,
    pub limit: usize,
}

impl Trail {
    /// The latest version of each match, best first, each judged by its own receipt.
    pub fn search(&self, query: &Query) -> Result<Vec<Found>, Error> {
        let ids = self.with_index(|index| {
            self.refresh(index)?;
            self.select(index, query)
        })?;
        let is_within = |found: &Found| {
            let known = found.record.as_ref().map(|record| record.known);
            found.exists() && query.cutoff.is_none_or(|cutoff| known.is_some_and(|at| at <= cutoff))
        };
        Ok(ids
            .iter()
            .filter_map(|id| Some(self.find(id.parse().ok()?)))
            .filter(is_within)
            .collect())
    }

    /// Spares the next search a listing of the folder, whose stamp was `before` until this write.
    pub(super) fn note_in_index(&self, record: &Record, folder: &Folder, before: i64) {
        let (kind, stamp) = (record.id.kind(), folder.stamp(&record.id.file()));
        // The record is stored, and the next search finds the index out of date.
        let _ = self.with_index(|index| {
            if folder_stamp(index, kind)? != before {
                return self.refresh(index);
            }
            insert(index, record.id, stamp, Some(record), false)?;
            set_folder_stamp(index, kind, folder.stamp("."))
        });
    }

    fn with_index<T>(&self, work: impl Fn(&Connection) -> Result<T>) -> Result<T, Error> {
        let desk = Digest::of(self.desk.as_os_str().as_encoded_bytes());
        let path = keys::in_home(&self.home, format!("index-{FORMAT}-{}.sqlite", desk.short()));
        let attempt = |index: Result<Connection>, is_new: bool| {
            let mut index = index?;
            index.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE")?;
            index.execute_batch(if is_new { SCHEMA } else { "" })?;
            let changes = index.transaction()?;
            let done = work(&changes)?;
            changes.commit().map(|()| done)
        };
        let on_disk = |_lock| {
            let again = |_| {
                for file in [path.with_extension("sqlite-journal"), path.clone()] {
                    let _ = fs::remove_file(file);
                }
                attempt(Connection::open(&path), true)
            };
            attempt(Connection::open(&path), false).or_else(again).ok()
        };
        // For a viewer or a full disk: the index as it is if that is current, and else one in memory.
        let unwritten = || {
            attempt(Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY), false)
                .or_else(|_| attempt(Connection::open_in_memory(), true))
        };
        let done =
            keys::lock(&self.home, "index").ok().and_then(on_disk).map_or_else(unwritten, Ok);
        done.map_err(|why| Error::Invalid(format!("the search index failed: {why}")))
    }

    fn refresh(&self, index: &Connection) -> Result<()> {
        let mut stale = Vec::new();
        for kind in Kind::ALL {
            let folder = Folder::at(&self.desk, &kind.folder()).ok().flatten();
            let stamp = |name: &str| folder.as_ref().map_or(0, |folder| folder.stamp(name));
            let now = stamp(".");
            let has_changed = folder_stamp(index, kind)? != now;
            // Mending a file in place leaves its folder as it was.
            let mut stamps = stamps(index, kind, !has_changed)?;
            if has_changed {
                for id in self.ids(kind).unwrap_or_default() {
                    stamps.entry(id).or_default();
                }
                set_folder_stamp(index, kind, now)?;
            }
            let stamps = stamps.into_iter().map(|(id, old)| (id, old, stamp(&id.file())));
            stale.extend(stamps.filter(|(_, old, new)| old != new).map(|(id, _, new)| (id, new)));
        }
        // Rows are numbered in order of time, which is how matches are walked.
        let recorded = |id| super::verify::read(&self.desk, id).ok().map(|read| read.2.recorded);
        stale.sort_by_cached_key(|&(id, _)| (recorded(id), id));
        for (id, stamp) in stale {
            let (found, name) = (self.find_at_any_time(id), id.to_string());
            index.execute(
                "DELETE FROM words WHERE rowid = (SELECT row FROM records WHERE id = ?)",
                [&name],
            )?;
            index.execute("DELETE FROM records WHERE id = ?", [&name])?;
            if found.exists() {
                insert(index, id, stamp, found.record.as_ref(), !found.standing.is_sound())?;
            }
        }
        Ok(())
    }

    fn select(&self, index: &Connection, query: &Query) -> Result<Vec<String>> {
        let Query { kind, offset, limit, .. } = *query;
        let of_kind = kind.map(|kind| format!("r.kind = '{kind}' AND")).unwrap_or_default();
        let ids = |sql: &str, words: &str, offset: usize| {
            let text = |value: Option<&dyn ToString>| value.map(ToString::to_string);
            let values = named_params! {
                ":words": words,
                ":horizon": self.horizon().millis(),
                ":cutoff": query.cutoff.map(Time::millis),
                ":symbol": text(query.symbol.as_ref().map(|symbol| symbol as _)),
                ":run": text(query.run.as_ref().map(|run| run as _)),
            };
            let mut statement = index.prepare(&format!("{sql} LIMIT {limit} OFFSET {offset}"))?;
            statement.query_map(values, |row| row.get(0))?.collect::<Result<Vec<String>>>()
        };
        // In quotes, no word is an operator.
        let words =
            query.words.split_whitespace().filter(|word| word.contains(char::is_alphanumeric));
        let words: Vec<_> =
            words.map(|word| format!("\"{}\"", word.replace(['"', '\0'], " "))).collect();
        if words.is_empty() {
            let newest = format!(
                "SELECT id FROM records r WHERE :words = '' AND {of_kind} {FILTER}
                 ORDER BY recorded DESC, row DESC"
            );
            return ids(&newest, "", offset);
        }
        let best = format!(
            "SELECT id FROM (
                SELECT id, row, bm25(words, 5, 1) AS score FROM words CROSS JOIN records r ON row = words.rowid
                WHERE words MATCH :words AND {of_kind} {FILTER} ORDER BY words.rowid DESC LIMIT {}
            ) ORDER BY score, row DESC",
            RANKED.max(offset + limit),
        );
        let (all, any) = (words.join(" "), words.join(" OR "));
        let found = ids(&best, &all, offset)?;
        let has_none = found.is_empty() && (offset == 0 || ids(&best, &all, 0)?.is_empty());
        if has_none && all != any { ids(&best, &any, offset) } else { Ok(found) }
    }
}

fn folder_stamp(index: &Connection, kind: Kind) -> Result<i64> {
    let sql = "SELECT stamp FROM folders WHERE kind = ?";
    Ok(index.query_row(sql, [kind.to_string()], |row| row.get(0)).optional()?.unwrap_or(0))
}

fn set_folder_stamp(index: &Connection, kind: Kind, stamp: i64) -> Result<()> {
    index.execute("REPLACE INTO folders VALUES (?, ?)", params![kind.to_string(), stamp]).map(drop)
}

fn stamps(index: &Connection, kind: Kind, only_flawed: bool) -> Result<HashMap<Id, i64>> {
    let which = if only_flawed { "INDEXED BY flawed WHERE is_flawed AND" } else { "WHERE" };
    let mut statement =
        index.prepare(&format!("SELECT id, stamp FROM records {which} kind = ?"))?;
    let read = |row: &rusqlite::Row<'_>| {
        let id = row.get::<_, String>(0)?.parse().map_err(|_| rusqlite::Error::InvalidQuery)?;
        Ok((id, row.get(1)?))
    };
    statement.query_map([kind.to_string()], read)?.collect()
}

fn insert(
    index: &Connection,
    id: Id,
    stamp: i64,
    record: Option<&Record>,
    is_flawed: bool,
) -> Result<()> {
    let symbol = record.and_then(|record| record.symbol).map(|symbol| symbol.to_string());
    let values = params![
        id.to_string(),
        id.kind().to_string(),
        stamp,
        is_flawed,
        record.map(|record| record.recorded.millis()),
        record.map(|record| record.known.millis()),
        symbol,
        record.and_then(|record| record.run).map(String::from),
        id.next().to_string(),
    ];
    index.execute("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
    let (heading, body) = record.map_or_else(Default::default, |record| {
        let mut body = record.body.clone();
        texts(&serde_json::json!([record.inputs, record.detail]), &mut body);
        (format!("{} {} {}", record.title, record.summary, symbol.unwrap_or_default()), body)
    });
    let values = params![index.last_insert_rowid(), format!("{id} {heading}"), body];
    index.execute("INSERT INTO words (rowid, heading, body) VALUES (?, ?, ?)", values).map(drop)
}

/// Adds every text in `value` that is not a hash.
fn texts(value: &serde_json::Value, to: &mut String) {
    match value {
        serde_json::Value::String(text) if text.len() != Digest::LEN || text.contains(' ') => {
            to.extend(["\n", text]);
        }
        serde_json::Value::Array(items) => items.iter().for_each(|item| texts(item, to)),
        serde_json::Value::Object(fields) => fields.values().for_each(|field| texts(field, to)),
        _ => {}
    }
}
