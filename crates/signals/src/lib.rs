//! Indicators, rules, strategies, regimes and scans.
