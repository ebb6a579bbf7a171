"""The PyMC step method, thin, over the chains of the paper's model and of the structured one."""
