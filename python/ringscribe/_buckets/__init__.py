"""Lets a URL stand for a directory, through fsspec."""
