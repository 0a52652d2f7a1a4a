"""The Monte Carlo engine: draws trials, fits them in blocks, and keeps small summaries."""
