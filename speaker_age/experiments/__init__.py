"""The experiments of the two papers, built on the pipeline."""
