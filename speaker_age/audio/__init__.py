"""Reading audio: from files, commands and arrays to mono samples."""
