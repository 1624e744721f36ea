//! Prepares a desk for the agent hosts, and checks it.
