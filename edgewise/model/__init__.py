"""`Evidence` to `pm.Model`: the paper's model, and the parts that extend it. docs/architecture.md has the map."""
