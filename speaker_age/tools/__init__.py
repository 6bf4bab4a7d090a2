"""What the data-directory tools in utils/ do."""
