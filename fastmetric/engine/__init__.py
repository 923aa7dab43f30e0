"""Runs a kernel over two operands, cell by cell, and feeds an output. Knows no metric."""
