//! Long lists, a page at a time.

use checkrein_tools::Failure;
use maud::{Markup, Render, html};

use super::number;
use crate::{Link, Visit};

/// Which part of a list is shown. As markup, it is the links to the other parts.
#[derive(Debug, Clone)]
pub struct Paging {
    here: Link,
    /// From one.
    page: usize,
    shown: usize,
    /// `None` if all that is known is that there are more.
    total: Option<usize>,
}

/// The items on the page that the address asks for.
pub fn page_of<T>(
    visit: &Visit<'_>,
    items: impl IntoIterator<Item = T>,
) -> Result<(Vec<T>, Paging), Failure> {
    let (page, mut items) = (Paging::asked(visit)?, items.into_iter().fuse());
    let before = items.by_ref().take((page - 1).saturating_mul(Paging::SIZE)).count();
    let shown: Vec<_> = items.by_ref().take(Paging::SIZE).collect();
    let total = Some(before + shown.len() + items.count());
    let paging = Paging { here: visit.here(), page, shown: shown.len(), total };
    Ok((shown, paging))
}

impl Paging {
    pub const SIZE: usize = 50;

    fn asked(visit: &Visit<'_>) -> Result<usize, Failure> {
        Ok(visit.parsed::<u32>("page")?.unwrap_or(1).max(1) as usize)
    }

    /// For a list that is costly to count: give `read` how many items to fetch from its start.
    pub fn uncounted<T>(
        visit: &Visit<'_>,
        read: impl FnOnce(usize) -> Result<Vec<T>, Failure>,
    ) -> Result<(Vec<T>, Self), Failure> {
        let wanted = Self::asked(visit)?.saturating_mul(Self::SIZE).saturating_add(1);
        let (shown, paging) = page_of(visit, read(wanted)?)?;
        Ok((shown, Self { total: paging.total.filter(|&total| total < wanted), ..paging }))
    }

    /// Whether the whole list is, and not just this page.
    pub fn is_empty(&self) -> bool {
        self.total == Some(0)
    }
}

impl Render for Paging {
    fn render(&self) -> Markup {
        let Self { page, shown, total, .. } = *self;
        let last = total.map(|total| total.div_ceil(Self::SIZE).max(1));
        let before = (page - 1).saturating_mul(Self::SIZE);
        let step = |title, to: Option<usize>| match to.filter(|&to| to != page && to > 0) {
            Some(to) => html! { a.button href=(self.here.clone().with("page", to)) { (title) } },
            None => html! {},
        };
        html! {
            @if page > 1 || last != Some(1) {
                div.paging {
                    span.muted {
                        @if shown == 0 { "None" } @else { (number(before + 1)) "–" (number(before + shown)) }
                        @if let Some(total) = total { " of " (number(total)) }
                    }
                    (step("First", Some(1)))
                    (step("Previous", Some(page - 1)))
                    (step("Next", Some(page + 1).filter(|&next| last.is_none_or(|last| next <= last))))
                    (step("Last", last))
                }
            }
        }
    }
}
