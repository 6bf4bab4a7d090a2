"""One file for each stage: from input folders and settings to an output folder."""
