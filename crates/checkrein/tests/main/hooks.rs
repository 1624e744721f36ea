//! Hooks, roles and the audit log.
