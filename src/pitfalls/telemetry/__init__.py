"""A system's spans, logs and metrics, and the causal paths in them. It reads the files where they lie, and no store."""
