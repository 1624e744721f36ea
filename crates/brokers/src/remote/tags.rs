//! The labels by which a broker's records tell whose each order is.

use checkrein_kernel::OrderId;
use checkrein_store::{Digest, Home};

/// Writes and reads tags like `ck-3fa9c2d17b04-17`: a mark of the home and account, and our id.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tags {
    prefix: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    Us(OrderId),
    /// Another Checkrein, whose limits know nothing of ours.
    OtherHome,
    /// The owner, or any other program.
    Stranger,
}

impl Tags {
    const START: &str = "ck-";

    pub fn new(home: &Home, account: &str) -> Self {
        Self::marked(Self::START, home, account)
    }

    /// For a trial order, which every home takes for the owner's own.
    pub fn trial(home: &Home) -> Self {
        Self::marked("cktrial-", home, "")
    }

    fn marked(start: &str, home: &Home, account: &str) -> Self {
        Self { prefix: format!("{start}{}-", Digest::of_json(&(home.id(), account)).short()) }
    }

    /// At most 42 letters, digits and hyphens. An adapter may add `-` or `.` and anything more.
    pub fn of(&self, order: OrderId) -> String {
        format!("{}{order}", self.prefix)
    }

    /// A bracket's legs carry their entry's tag, with `-SL` or `-TP` after it.
    pub fn sender(&self, tag: &str) -> Sender {
        let Some(rest) = tag.strip_prefix(&self.prefix) else {
            let mut parts = tag.strip_prefix(Self::START).unwrap_or_default().split('-');
            let is_mark = |mark: &str| mark.len() == 12 && u64::from_str_radix(mark, 16).is_ok();
            return if parts.next().is_some_and(is_mark) {
                Sender::OtherHome
            } else {
                Sender::Stranger
            };
        };
        let (number, suffix) = rest.split_once(['-', '.']).unwrap_or((rest, ""));
        // An id that no gate could have issued would upset the numbering of later ones.
        let id = number.parse().ok().filter(|id| (1..1 << 60).contains(id)).map(OrderId);
        id.map_or(Sender::Stranger, |id| match suffix {
            "SL" => Sender::Us(id.stop_leg()),
            "TP" => Sender::Us(id.target_leg()),
            _ => Sender::Us(id),
        })
    }
}
