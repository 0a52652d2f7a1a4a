"""Every experiment of the gallery, at a small size."""

import pytest

from biasvar import gallery
from biasvar.gallery import references
from biasvar.plot import theme

N_TRIALS = 10


@pytest.mark.parametrize("name", gallery.names())
def test_experiment_meets_its_references_and_draws_its_figures(name, tmp_path, monkeypatch):
    # So small a run is excused every miss, since its standard errors are rough. Here it is
    # excused only those within about 25 of them, so that a wrong set-up still fails.
    monkeypatch.setattr(references, "_FEWEST_TRIALS", N_TRIALS)
    monkeypatch.setattr(references, "_LEVEL", 1 - 1e-9)
    page = gallery.find(name).run(tmp_path, n_trials=N_TRIALS, n_jobs=1)

    assert page.verdicts
    assert [verdict for verdict in page.verdicts if verdict.status == "missed"] == []

    assert page.results or name == "voters"  # its votes need no learner
    for result in page.results.values():
        assert set(result.summary.n_trials) == {N_TRIALS}
        assert references.failed_identities(result) == []

    assert page.figures
    for figure, caption in page.figures.values():
        with theme():  # typesets every label; tests/plot covers the slow search for a layout
            figure.get_tightbbox()
        assert any(ax.has_data() for ax in figure.axes)
        assert caption
