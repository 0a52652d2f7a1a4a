"""Learners that are linear in some features: least squares, and the perceptron."""
