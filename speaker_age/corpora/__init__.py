"""One file for each corpus: from the layout that its publisher gives it to data directories."""
