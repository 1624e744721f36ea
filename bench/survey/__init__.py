"""The parts of the `wide` section: a filled home, a stopwatch, and a tour of each interface."""
