"""Streaming moments, and estimates with error bars drawn from them."""
