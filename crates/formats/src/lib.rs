//! Reads and writes bars files.
