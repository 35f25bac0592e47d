"""The probes, one file a group. Each turns original questions into changed ones."""
