"""From a formula's text to a graph."""
