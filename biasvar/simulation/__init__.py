"""A whole study: its options, its checkpoints, and when it stops."""

from biasvar.simulation.run import simulate, training_set

__all__ = ["simulate", "training_set"]
