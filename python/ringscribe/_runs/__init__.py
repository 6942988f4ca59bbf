"""The runs that this process has open: their options, their places and their ends."""
