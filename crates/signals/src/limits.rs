//! How large a strategy may be. Anything larger is refused when it is read.

/// Of one `STRATEGY.md`.
pub const FILE_BYTES: usize = 256 * 1024;
/// Names, numbers and operators in one rule.
pub const TOKENS: usize = 200;
/// Parentheses, calls and prefix operators inside one another.
pub const NESTING: usize = 16;
/// The longest indicator, and the furthest that `[k]` looks back.
pub const LENGTH: usize = 500;
/// Items in a side's list.
pub const ITEMS: usize = 12;
/// Comparisons in all of a side's items.
pub const COMPARISONS: usize = 24;
/// Items in an `any:` or `all:` group.
pub const GROUP_ITEMS: usize = 8;
/// Groups inside one another.
pub const GROUP_NESTING: usize = 3;
/// Rows of a volume profile.
pub const PROFILE_ROWS: usize = 2000;
/// Strategies in one policy.
pub const COMPONENTS: usize = 32;
