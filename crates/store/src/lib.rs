//! Where state lives and how it survives: homes, locks, atomic writes and the chained log.

mod chain;
mod child;
mod digest;
mod disk;
mod file_system;
mod home;
pub mod input;
mod log;
mod outbox;
mod places;
mod sandbox;
mod snapshot;
mod threads;
mod words;

pub use chain::{Damage, Fault, Head, Line};
pub use child::{Bounds, Child, DETACHED, Ending, Finished};
pub use digest::Digest;
pub use disk::{Disk, Durability, FileError, Lock, Stat};
pub use file_system::FileSystem;
pub use home::{Home, HomeError, Realm};
pub use log::{Fold, Log, LogError, SetAside, Verified};
pub use outbox::{Alert, Severity};
pub use places::{find_program, folders_in, holds_files, is_desk, stems_in};
pub use sandbox::{Sandbox, enter_sandbox_if_asked, enter_sandboxes_through};
pub use threads::each_at_once;
pub use words::{Surroundings, Words};
