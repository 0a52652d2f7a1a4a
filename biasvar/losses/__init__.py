"""Losses, each with its decomposition into noise, bias and variance."""

from biasvar.losses.base import Loss
from biasvar.losses.bregman import Brier, Log, Poisson, Squared
from biasvar.losses.zero_one import ZeroOne

LOSSES: dict[str, Loss] = {
    loss.name: loss for loss in (Squared(), ZeroOne(), Brier(), Log(), Poisson())
}

__all__ = ["LOSSES", "Loss"]
