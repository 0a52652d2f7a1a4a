"""Ensembles: learners made of learners."""
