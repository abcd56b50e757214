"""A table as text, CSV or LaTeX. Whatever users named things stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

Cells = Sequence[Sequence[str]]  # The header first.

PAGE_CHARACTERS = 80  # About what fits across an article's page in small type.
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
    """A `tabular` that needs no package. Columns that would run off the page continue in a block below."""

    def escaped(character: str) -> str:
        # pdfLaTeX stops at most characters beyond Western European letters.
        is_safe = " " <= character <= "~" or re.fullmatch("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ý]", character)
        return _LATEX.get(character, character if is_safe else f"U+{ord(character):04X}")

    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    blocks = [[0]]
    for column in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(widths[other] for other in (*blocks[-1], column)) > PAGE_CHARACTERS:
            blocks.append([0])
        blocks[-1].append(column)
    lines = ["% " + " ".join(comment.split()), r"{\footnotesize\setlength{\tabcolsep}{4pt}"]
    for block in blocks:
        header, *body = (" & ".join("".join(map(escaped, row[at])) for at in block) + r" \\" for row in table)
        opening = r"\noindent\begin{tabular}{l" + "r" * (len(block) - 1) + "}"
        lines += [opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}\par\smallskip"]
    return "\n".join([*lines, "}", ""])
