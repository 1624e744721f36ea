//! Attaching a desk.
