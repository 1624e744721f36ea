//! The parts that pages are made of.
//!
//! Whatever is passed as `impl Render` is escaped, unless it is itself [`Markup`](maud::Markup).
//! Only [`markdown`] and [`line`](fn@line) make markup out of text.
//! Pages carry no `style` and no script of their own, and the browser would refuse both.
//!
//! For layout, `div.stack` spaces its children downward, `div.halves` sets them side by side,
//! `div.split` has a wide child and a narrow one, `div.stats` holds [`stat`]s, and `div.bar` is a
//! row of controls. All fold to one column on a phone. `.muted` and `.small` are for lesser text.

mod figures;
mod filters;
mod icons;
mod markdown;
mod paging;
mod parts;
mod plot;
mod table;

pub use self::{
    figures::{
        day, digest, gain, line, moment, number, or_dash, percent, r_multiple, sentence, span,
        told, words,
    },
    filters::{filters, search, select, tabs},
    icons::Icon,
    markdown::markdown,
    paging::{Paging, page_of},
    parts::{
        Tone, back, badge, card, card_with, command, details, empty, facts, heading, meter, notice,
        stat, status, verbatim,
    },
    plot::{Line, plot},
    table::{Column, table},
};
pub use crate::cells;
