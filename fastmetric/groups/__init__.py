"""Distances between groups of rows, and classification by the least of them."""
