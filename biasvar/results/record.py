"""All that a study has found: plain data, which is what gets saved."""

from dataclasses import dataclass, field
from typing import Any

from biasvar.engine.ledger import Ledger
from biasvar.engine.points import Points


@dataclass
class Entry:
    """One learner at one setting and training size.

    Attributes
    ----------
    name : str
    setting : dict
        The swept parameters.
    n_train : int or None
        None for predictions made elsewhere.
    text : str
        The learner as one would write it in Python.
    fingerprint : dict of str to str
        Its parameters, for telling whether it has changed.
    own_data : bool
        Whether each member has an independent dataset.
    stopped : str
        Under `rtol`, why the row has no more trials: "precise", "test points" or "n_trials".
    """

    name: str
    setting: dict[str, Any] = field(default_factory=dict)
    n_train: int | None = None
    text: str = ""
    fingerprint: dict[str, str] = field(default_factory=dict)
    own_data: bool = False
    stopped: str = ""
    ledger: Ledger = field(default_factory=Ledger)

    @property
    def label(self) -> str:
        """The name, with the setting if there is one."""
        setting = ", ".join(
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self.setting.items()
        )
        return f"{self.name} ({setting})" if setting else self.name


@dataclass
class Record:
    """A study and its tallies.

    Attributes
    ----------
    study : dict
        The set-up, as JSON can hold it; see `Result.study`.
    points : dict
        The test points of each training size.
    entries : list of Entry
    set_aside : list of Entry
        Rows of earlier runs that the study no longer names. They are kept, and not shown.
    fingerprint : dict of str to str
        What must stay the same for more trials to be added.
    """

    study: dict[str, Any]
    points: dict[int | None, Points]
    entries: list[Entry]
    set_aside: list[Entry] = field(default_factory=list)
    fingerprint: dict[str, str] = field(default_factory=dict)
