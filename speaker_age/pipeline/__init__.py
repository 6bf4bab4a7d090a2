"""What the steps of run.sh do."""
