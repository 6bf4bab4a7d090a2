"""Reading and writing: text tables, data directories, audio, archives and whole outputs."""
