"""The commands. Those that share options or a purpose share a module."""
