"""Which trials of a row are done, and their tallies.

Each group's trials are cut into blocks at places that depend on the training set's size alone.
Within a block, trials are added one at a time; blocks merge in order. So the bits do not depend
on the workers, on where a run was broken off, or on how many trials were first asked for.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from biasvar.stats.tally import GROUPS, Tally


class Block(NamedTuple):
    """A stretch of one group's trials."""

    start: int
    stop: int


def blocks(run_length: int) -> Iterator[Block]:
    """Yield every block. They grow with the run, so the cost of merging them stays small."""
    start, shortest = 0, max(4, -(-16 // run_length))
    while True:
        stop = start + run_length * max(shortest, start // run_length // 8)
        yield Block(start, stop)
        start = stop


def group_size(n_trials: int, group: int) -> int:
    """Return how many of the first `n_trials` trials are in `group`."""
    return (n_trials - group + GROUPS - 1) // GROUPS


class Account(NamedTuple):
    """One group: its leading whole blocks, merged; and the others that have begun."""

    closed: Tally
    open: dict[Block, Tally]


@dataclass
class Ledger:
    """The tallies of one row of the summary. Tallies are replaced, never changed."""

    accounts: list[Account] = field(
        default_factory=lambda: [Account(Tally(), {}) for _ in range(GROUPS)]
    )

    def tally(self, group: int, block: Block) -> Tally:
        """Return the tally of a block that is not closed."""
        return self.accounts[group].open.get(block) or Tally()

    def next_trial(self, group: int, block: Block) -> int:
        """Return where work on `block` goes on: its `stop` if none is left."""
        closed, begun = self.accounts[group]
        if block.stop <= closed.n_done:
            return block.stop
        return block.start + (begun[block].n_done if block in begun else 0)

    def enter(self, group: int, block: Block, tally: Tally) -> None:
        """Replace the tally of `block`."""
        closed, begun = self.accounts[group]
        begun = begun | {block: tally}
        for first in sorted(begun):
            if first.start != closed.n_done or begun[first].n_done < first.stop - first.start:
                break
            closed = closed + begun.pop(first)
        self.accounts[group] = Account(closed, begun)  # one step, so Ctrl-C cannot tear it

    def groups(self) -> list[Tally]:
        """Return each group's tally."""
        return [sum((begun[b] for b in sorted(begun)), closed) for closed, begun in self.accounts]

    @property
    def n_done(self) -> int:
        """The number of trials done, failed ones included."""
        return sum(t.n_done for closed, begun in self.accounts for t in (closed, *begun.values()))

    @property
    def n_used(self) -> int:
        """The number of trials that gave a fit."""
        return sum(t.n_used for closed, begun in self.accounts for t in (closed, *begun.values()))

    @property
    def extent(self) -> int:
        """The least `n_trials` that takes in every trial that is done."""
        ends = [
            max([closed.n_done, *(b.start + t.n_done for b, t in begun.items() if t.n_done)])
            for closed, begun in self.accounts
        ]
        return max(max((end - 1) * GROUPS + group + 1, 0) for group, end in enumerate(ends))
