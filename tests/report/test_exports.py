import csv
import io
import itertools
import re
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import biasvar as bv
from biasvar.report import exports
from tests.report import studies


def cells_of(markdown):
    """Return the table's rows as an independent parser reads them; markup is an error."""
    rows = []
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    for before, token in itertools.pairwise(tokens):
        if before.type == "tr_open":
            rows.append([])
        if before.type in ("td_open", "th_open"):
            assert {child.type for child in token.children} <= {"text"}
            rows[-1].append("".join(child.content for child in token.children))
    return rows


def test_markdown_shows_names_as_they_are():
    header, *rows = cells_of(bv.report.markdown(studies.awkward_names()))
    assert header == ["learner", "error", "bias²", "variance", "noise"]
    assert [row[0] for row in rows] == [name.replace("\n", " ") for name in studies.NAMES]


def test_csv_has_no_formulas_and_keeps_numbers():
    frame = pd.DataFrame(
        {"name": ["=1+1", " @a", "-x", "+1", "a,b"], "=h": [-1.5, -1e-9, 0.1 + 0.2, 2, 3]}
    )
    frame["depth"] = pd.Series([None, -1, float("nan"), 2, 3], dtype=object)
    header, *rows = csv.reader(io.StringIO(exports.csv(frame)))
    assert header == ["name", "'=h", "depth"]
    assert [row[0] for row in rows] == ["'=1+1", "' @a", "'-x", "+1", "a,b"]
    assert [float(row[1]) for row in rows] == list(frame["=h"])
    assert [row[2] for row in rows] == ["None", "-1", "", "2", "3"]


@pytest.mark.parametrize("export", [bv.report.latex, bv.report.markdown])
def test_doubtful_rows_are_marked(export):
    result = studies.troubled()
    text = export(result)
    wild = next(line for line in text.splitlines() if re.match(r"(\| )?wild", line))
    assert wild.count("?") == 3
    assert "±" not in wild and r"\pm" not in wild
    assert "heavy tail" in text
    assert f"{result.rows[2].n_used:,} of 2,000 trials used" in text
    assert "Bias is squared" in text


def test_latex_rounds_to_two_digits_of_the_standard_error():
    line = studies.sine().summary.iloc[1]
    assert 0.01 < line.variance_se < 0.0995
    assert rf"${line.variance:.3f} \pm {line.variance_se:.3f}$" in bv.report.latex(studies.sine())


def test_panels_lose_no_number():
    result = studies.wide_and_long()
    cells = result.table().to_numpy().ravel()
    latex = bv.report.latex(result)
    assert latex.count(r"\begin{table}") > 1
    assert len(re.findall(r"\d \\pm \d", latex)) == sum("±" in cell for cell in cells)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_within_the_page(tmp_path):
    results = studies.awkward_names(), studies.troubled(), studies.wide_and_long()
    body = "\\clearpage\n".join(map(bv.report.latex, results))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "a.tex").write_text(f"{preamble}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout and "too large" not in done.stdout
