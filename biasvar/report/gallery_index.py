"""The gallery's README: picture, claim, reference, ours."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from biasvar.report.exports import escape_markdown, markdown_table
from biasvar.report.folder import read_manifest, saving
from biasvar.report.words import footnotes
from biasvar.results import storage

_MARK = "<!-- Written by `biasvar reproduce`, which replaces it. -->"
_OPENING = """\
# Gallery

Each experiment reproduces a known result; `biasvar reproduce NAME` runs one.
*Published* is the figure in print. *Reference* comes from a closed form, quadrature or an
independent simulation. *Ours* has ± one standard error, and bias² is the squared bias.
A reference is *missed* if it lies further from ours than both standard errors allow, with false
alarms held to 1% over the whole gallery; so about one in twenty is met from just outside the 95%
interval. It is *unresolved* if the study cannot tell."""
_COLUMNS = {
    "label": "quantity",
    "published": "published",
    "reference": "reference",
    "ours": "ours",
    "interval": "95% interval",
    "status": "status",
}


def write_index(directory: Path) -> Path:
    """Describe every experiment that has a report in `directory`, and return the file's path."""
    with storage.locked(directory), saving(directory):
        found = {path.name: read_manifest(path).get("experiment") for path in directory.iterdir()}
        entries = sorted((one["place"], name, one) for name, one in found.items() if one)
        sections: dict[str, list[tuple[str, dict[str, Any]]]] = {}
        for _, name, one in entries:
            sections.setdefault(one["section"], []).append((name, one))
        parts = [_MARK, _OPENING]
        if len(entries) > 1:
            parts.append("\n".join(_contents(*section) for section in sections.items()))
        for section, members in sections.items():
            parts += [f"## {section}", *(_entry(*member) for member in members)]
        path = directory / "README.md"
        if path.exists() and not path.read_bytes().startswith(_MARK.encode()):
            path = directory / "biasvar-gallery.md"  # that README is somebody's own
        path.write_bytes(("\n\n".join(parts) + "\n").encode())
        return path


def _contents(section: str, members: list[tuple[str, dict[str, Any]]]) -> str:
    links = (f"[{escape_markdown(name)}](#{quote(name)})" for name, _ in members)
    return f"- {section}: {', '.join(links)}"


def _entry(name: str, one: dict[str, Any]) -> str:
    title, folder, verdicts = escape_markdown(one["title"]), quote(name), one["verdicts"]
    shown = {key: head for key, head in _COLUMNS.items() if any(v[key] for v in verdicts)}
    header, rows = list(shown.values()), ([v[key] for key in shown] for v in verdicts)
    links = [("report", "report.html"), ("table", "summary.csv")]
    links += [(figure, f"{figure}.png") for figure in one["figures"][1:]]
    files = " · ".join(f"[{escape_markdown(text)}]({folder}/{quote(to)})" for text, to in links)
    return "\n\n".join(
        [
            f'<a id="{folder}"></a>',
            f"### {title}",
            *(f"![{title}]({folder}/{quote(figure)}.png)" for figure in one["figures"][:1]),
            escape_markdown(one["claim"]),
            markdown_table(header, rows, header[1:-1]),
            *footnotes(verdicts),
            *(f"*Remark.* {escape_markdown(v['remark'])}" for v in verdicts if v["remark"]),
            f"`{one['command']}` · {files}",
        ]
    )
