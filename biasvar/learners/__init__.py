"""Learners: the batched contract, the built-in ones, and the adapter for all others."""
