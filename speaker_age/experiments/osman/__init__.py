"""Stages 9 to 13: the experiments of Osman et al. 2023 on the number and position of frames."""
