"""Plots of a fit, and the HTML report."""
