//! Keeps secrets out of what is logged or remembered.
//!
//! A secret is known by the name that it is given (`API_KEY=`, `--password`, `Bearer`), by its
//! place in an address, or by looking random. In a log, hiding too much is the lesser harm.

const MASK: &str = "[redacted]";
const PRIVATE_KEY: &str = "PRIVATE KEY-----";
const SECRET_NAMES: [&str; 10] = [
    "key",
    "token",
    "secret",
    "pass",
    "pwd",
    "auth",
    "credential",
    "cookie",
    "signature",
    "webhook",
];
const KEY_PREFIXES: [&str; 13] = [
    "sk-",
    "sk_",
    "rk_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xox",
    "xai-",
    "AKIA",
    "AIza",
    "eyJ",
];

/// The start of `text`, with its secrets masked, in at most about `limit` bytes.
pub fn redact(text: &str, limit: usize) -> String {
    let (mut shown, mut rest) = (String::new(), text);
    while !rest.is_empty() && shown.len() < limit {
        let (gap, after) = split(rest, |c| !is_in_word(c));
        let (word, after) = split(after, is_in_word);
        shown.push_str(gap);
        if word.starts_with("-----BEGIN") {
            return shown + MASK;
        }
        shown.push_str(&masked(word));
        rest = after;
        let value = header_value(gap, word, after).or_else(|| named_value(word, after));
        if let Some((lead, after)) = value.or_else(|| login(after)) {
            shown.extend([lead, MASK]);
            rest = after;
        }
    }
    if !rest.is_empty() || shown.len() > limit {
        shown.truncate(shown.floor_char_boundary(limit));
        shown.push('…');
    }
    shown
}

/// Whether `text` plainly holds a key. Prose such as `key: 21500` does not.
pub(crate) fn holds_secret(text: &str) -> bool {
    let mut rest = text;
    while !rest.is_empty() {
        let (word, after) = split(split(rest, |c| !is_in_word(c)).1, is_in_word);
        let value = || split(split(after, |c| "=: \"'`".contains(c)).1, is_in_word).0;
        if has_key_prefix(word) || (is_secret_name(word) && looks_random(value())) {
            return true;
        }
        rest = after;
    }
    text.contains(PRIVATE_KEY)
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '+' | '/')
}

/// The longest start of `text` whose characters all pass `test`, and the rest.
fn split(text: &str, test: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()))
}

fn is_secret_name(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or(word).to_ascii_lowercase();
    SECRET_NAMES.iter().any(|part| name.contains(part))
}

/// If `word` names a secret and `after` gives its value: what leads up to that, and what follows it.
fn named_value<'a>(word: &str, after: &'a str) -> Option<(&'a str, &'a str)> {
    let (lead, value) = split(after, |c| "=: \t\"'\\".contains(c));
    let is_scheme =
        |word: &str| ["bearer", "basic"].iter().any(|one| word.eq_ignore_ascii_case(one));
    let is_quoted = lead.ends_with(['"', '\'']);
    let ends = |c: char| match lead.chars().next_back() {
        Some(quote) if is_quoted => c == quote,
        _ => c.is_whitespace() || "\"'&;|".contains(c),
    };
    let (secret, rest) = split(value, |c| !ends(c));
    let is_setting = word.starts_with('-') || word.contains('_');
    let is_named = is_secret_name(word) && (lead.contains(['=', ':']) || is_setting);
    let is_login = matches!(word, "-u" | "--user") && secret.contains(':');
    // A scheme is a word of its own, whose value is masked next.
    let is_secret = (is_named || is_login || is_scheme(word)) && !is_scheme(secret);
    (is_secret && !lead.is_empty() && !secret.is_empty()).then_some((lead, rest))
}

/// The same for a header whose value has several words. It runs to the closing quote, or to the end
/// of the line.
fn header_value<'a>(before: &str, word: &str, after: &'a str) -> Option<(&'a str, &'a str)> {
    let name = word.to_ascii_lowercase();
    let (lead, value) = split(after, |c| "=: \t\"'\\".contains(c));
    if !(name.ends_with("authorization") || name.ends_with("cookie")) || !lead.contains([':', '='])
    {
        return None;
    }
    let last_quote = |text: &str| text.chars().next_back().filter(|c| matches!(c, '"' | '\''));
    let close = last_quote(lead).or_else(|| last_quote(before)).unwrap_or('\n');
    let is_unescaped = |at: &usize| !value.split_at(*at).0.ends_with('\\');
    let end = value.match_indices(close).map(|(at, _)| at).find(is_unescaped);
    let (secret, rest) = value.split_at(end.unwrap_or(value.len()));
    (!secret.is_empty()).then_some((lead, rest))
}

/// The same for the `user:password` of an address.
fn login(after_scheme: &str) -> Option<(&str, &str)> {
    let address = after_scheme.strip_prefix("://")?;
    let at = split(address, |c| !c.is_whitespace() && c != '/').0.rfind('@')?;
    Some(("://", address.get(at..)?))
}

/// A path keeps its plain parts.
fn masked(word: &str) -> String {
    if is_jumbled(word) {
        return MASK.into();
    }
    let parts = word.split('/').map(|part| if looks_random(part) { MASK } else { part });
    parts.collect::<Vec<_>>().join("/")
}

fn has_key_prefix(word: &str) -> bool {
    word.len() >= 20
        && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        && KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

fn looks_random(word: &str) -> bool {
    let is_code = |run: &str| {
        run.len() >= 20
            && (run.contains(|c: char| c.is_ascii_digit()) || !run.contains(char::is_lowercase))
    };
    let is_uuid = word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    has_key_prefix(word) || is_uuid || is_jumbled(word) || word.split(['_', '-', '/']).any(is_code)
}

/// Whether it changes between small letters, capitals and digits more often than names do.
fn is_jumbled(word: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let is_change = |[one, next]: &&[u8; 2]| {
        one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric() && class(one) != class(next)
    };
    word.len() >= 16 && word.as_bytes().array_windows().filter(is_change).count() * 3 > word.len()
}
