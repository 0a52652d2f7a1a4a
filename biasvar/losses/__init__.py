"""Losses, each with its decomposition into noise, bias and variance."""

from biasvar.errors import InputError, suggest
from biasvar.losses.base import Loss
from biasvar.losses.bregman import Brier, Log, Poisson, Squared
from biasvar.losses.zero_one import ZeroOne

LOSSES: dict[str, Loss] = {
    loss.name: loss for loss in (Squared(), ZeroOne(), Brier(), Log(), Poisson())
}


def named_loss(name: str) -> Loss:
    """Return the loss called `name`."""
    if not isinstance(name, str) or name not in LOSSES:
        raise InputError(f"there is no loss {name!r}. {suggest(name, LOSSES)}", "loss")
    return LOSSES[name]


__all__ = ["LOSSES", "Loss", "named_loss"]
