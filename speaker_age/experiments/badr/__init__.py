"""Badr and Abdul-Hassan 2022: eight classes of age and gender, under two protocols."""
