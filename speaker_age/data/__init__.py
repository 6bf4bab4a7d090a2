"""Data directories, tables, archives and splits."""
