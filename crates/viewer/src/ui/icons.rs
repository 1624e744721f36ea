//! Line drawings on a grid of 24 by 24.

use maud::{Markup, Render, html};

/// An SVG path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Icon(&'static str);

impl Icon {
    pub const ALERT: Self = Self("M12 3a9 9 0 100 18 9 9 0 000-18M12 7.5v5.5M12 16.3v.2");
    pub const BACK: Self = Self("M14 6l-6 6 6 6");
    pub const BOOK: Self = Self("M12 6c-2-2-6-2-9-1v14c3-1 7-1 9 1 2-2 6-2 9-1V5c-3-1-7-1-9 1v14");
    pub const CALENDAR: Self = Self("M4 6h16v14H4zM4 10h16M8 3v4M16 3v4");
    pub const CANDLES: Self = Self("M8 3v4M8 16v5M5.5 7h5v9h-5zM17 5v5M17 16v3M14.5 10h5v6h-5z");
    pub const CLOCK: Self = Self("M12 3a9 9 0 100 18 9 9 0 000-18M12 7v5l3 2");
    pub const FLASK: Self = Self("M9 3h6M10 3v6l-6 11h16L14 9V3M7 15h10");
    pub const FORK: Self = Self("M12 21v-8L5 5M12 13l7-8M5 10V5h5M19 10V5h-5");
    pub const GAUGE: Self = Self("M5 19a9 9 0 1114 0zM12 14l4-5");
    pub const LAYERS: Self = Self("M12 3l9 5-9 5-9-5zM3 12l9 5 9-5M3 16l9 5 9-5");
    pub const LIST: Self = Self("M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1");
    pub const MENU: Self = Self("M4 6h16M4 12h16M4 18h16");
    pub const NOTE: Self = Self("M5 3h10l4 4v14H5zM9 11h6M9 15h6");
    pub const PLAY: Self = Self("M7 4l13 8-13 8z");
    pub const PULSE: Self = Self("M3 12h4l3-7 4 14 3-7h4");
    pub const REWIND: Self = Self("M4 12a8 8 0 102.5-5.8L4 8.5M4 4v4.5h4.5");
    pub const SEARCH: Self = Self("M11 4a7 7 0 100 14 7 7 0 000-14M16 16l5 5");
    pub const SHIELD: Self = Self("M12 3l8 3v6c0 4-3 7-8 9-5-2-8-5-8-9V6zM9 12l2 2 4-4");
    pub const TREND: Self = Self("M3 17l6-6 4 4 8-8M15 7h6v6");
}

impl Render for Icon {
    fn render(&self) -> Markup {
        html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(self.0) {} } }
    }
}
