"""How work is shared out among threads, processes and cluster jobs."""
