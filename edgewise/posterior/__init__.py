"""What follows from the draws: the tables, the checks, and the answers to questions. None of it needs PyMC."""
