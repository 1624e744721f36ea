//! Answers an agent host's hook events.
