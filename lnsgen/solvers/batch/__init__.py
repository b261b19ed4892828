"""Many neighbours of one solution, solved together."""
