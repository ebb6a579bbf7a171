"""What users call: fitting, the `Fit` itself, saving and loading, and comparisons."""
