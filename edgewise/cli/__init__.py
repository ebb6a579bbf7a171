"""Arguments in, files out."""
