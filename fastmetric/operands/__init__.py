"""Data as users hold it, turned into operands: rows that can be read block by block."""
