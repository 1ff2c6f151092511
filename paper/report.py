"""Typeset the report. Its numbers, tables and figures all come from the workflow's output.

python -m paper.report TEXT PDF
"""

import re
import sys
from pathlib import Path
from typing import Any

import typst


def main(text: str, pdf: str) -> None:
    # As bytes the text need not lie under the root, but then Typst cannot find its other parts.
    source: Any = re.sub(
        rb"(?m)^// include (\S+)$",
        lambda line: (Path(text).parent / line[1].decode()).read_bytes(),
        Path(text).read_bytes(),
    )
    document = typst.compile(source, root=Path(pdf).resolve().parents[1], ignore_system_fonts=True)
    Path(pdf).write_bytes(document)


if __name__ == "__main__":
    main(*sys.argv[1:])
