"""What lies under every stage: what is current, parallel work, folds, and what an experiment remembers."""
