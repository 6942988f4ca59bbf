"""Fits the package into other libraries, without importing them."""
