"""The parts of bench/compare. `command` ties them together."""
