"""A table as text, CSV or LaTeX. Whatever users named things stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

Cells = Sequence[Sequence[str]]  # The header first.

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a line break, LaTeX would take these two for its options.
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
}


def as_text(table: Cells) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [[row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in table]
    return "\n".join("  ".join(line).rstrip() for line in lines)


def as_csv(table: Iterable[Sequence[object]]) -> str:
    def inert(cell: object) -> object:
        """A spreadsheet would run such text as a formula."""
        is_formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell)
        return f"'{cell}" if is_formula and not re.fullmatch(r"-[\d.]+(e-?\d+)?", str(cell)) else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in table)
    return text.getvalue()


def as_latex(table: Cells, comment: str) -> str:
    """A `tabular` that needs no package."""

    def escaped(character: str) -> str:
        # pdfLaTeX stops at most characters beyond Western European letters.
        is_safe = " " <= character <= "~" or re.fullmatch("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ý]", character)
        return _LATEX.get(character, character if is_safe else f"U+{ord(character):04X}")

    header, *body = (" & ".join("".join(map(escaped, cell)) for cell in row) + r" \\" for row in table)
    opening = r"\begin{tabular}{l" + "r" * (len(table[0]) - 1) + "}"
    lines = ["% " + " ".join(comment.split()), opening, r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])
