"""What a program records with: writers, series, and the scopes of its tasks."""
