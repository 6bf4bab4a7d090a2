"""Text, conf files, stored structures and downloads, and writing files whole."""
