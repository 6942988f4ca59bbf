"""Reads logs back, compares them and draws them."""
