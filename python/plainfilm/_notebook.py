"""A draft as a notebook shows it: the film, its report and its findings."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from typing import Any

from ._native import Answer, ReadError

SHOWN_STATES = ("present", "uncertain", "undecided")


def _paragraph(title: str, text: str | None) -> str:
    lines = escape(text or "").replace("\n", "<br>")
    heading = f"<b>{title}</b><br>" if title else ""
    return f"<p>{heading}{lines}</p>" if text else ""


def _figure(caption: str, jpeg: bytes) -> str:
    return (
        f'<figure style="margin:0;width:{160 if caption else 328}px">'
        f'<img alt="{escape(caption or "The radiograph")}" style="width:100%" '
        f'src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def _pictures(answer: Answer) -> str:
    try:
        views = [answer.previews(view) for view in range(len(answer.frontals()))]
    except (ReadError, ValueError) as error:
        return _paragraph("", str(error))
    figures = "".join(_figure(*preview) for previews in views for preview in previews)
    return (
        figures and f'<div style="display:flex;flex-wrap:wrap;gap:8px;width:328px">{figures}</div>'
    )


def _table(findings: list[tuple[str, Any]]) -> str:
    rows = []
    for name, finding in findings:
        probability = finding["probability"]
        score = "" if probability is None else f"{probability:.3f}"
        cells = (name, finding["state"], ", ".join(finding["modifiers"]), score)
        rows.append("".join(f'<td style="text-align:left">{escape(cell)}</td>' for cell in cells))
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>" if rows else ""


def html(draft: Mapping[str, Any], answer: Answer | None) -> str:
    findings = draft["findings"].items()
    raised = [it for it in findings if it[1]["state"] in SHOWN_STATES]
    others = [it for it in findings if it[1]["state"] in ("absent", "omitted")]
    others = [it for it in others if it[1]["probability"] is not None]
    unassessed = draft["not_assessed"] or []
    folded = _table(others) + _paragraph("Not assessed", ", ".join(unassessed))
    summary = f"<summary>{len(unassessed)} findings were not assessed. Other scores</summary>"
    words = [
        _paragraph("", "\n".join(draft["files"] + draft["notes"])),
        _paragraph(draft["status"].replace("_", " ").capitalize(), draft["reason"]),
        _paragraph("Image quality", ", ".join(draft["quality"]).replace("_", " ")),
        _paragraph("Findings", draft["report"]),
        _paragraph("Impression", draft["impression"]),
        _paragraph("Measured", answer.measurements() if answer else None),
        _table(raised),
        folded and f"<details>{summary}{folded}</details>",
        f"<small>{_paragraph('', draft['notice'])}</small>",
    ]
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:16px;align-items:flex-start">'
        f"{_pictures(answer) if answer else ''}"
        f'<div style="flex:1;min-width:18em;max-width:40em">{"".join(words)}</div></div>'
    )
