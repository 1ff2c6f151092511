"""Thousands separators and decimal commas, which YAML reads as the end of a value.

``[1,000, 2,500]`` would be four numbers. So values that only a comma parts are joined again, and
refused if they then spell one number. ``[1,2,3]`` and ``[0.2,0.1,0]`` spell none.
"""

import re
from collections.abc import Iterator

from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

_ONE_NUMBER = re.compile(
    r"""(?:[^=]*=)? [-+]?                   # as in --size=1,5
    (?: [1-9]\d{0,2} (?:,\d{3})+ (?:\.\d*)?   # 1,234.5
      | [1-9]\d{0,2} (?:\.\d{3})+ ,\d+        # 1.234,5
      | \d+ ,\d+                              # 0,5
    ) (?:[eE][-+]?\d+)?""",
    re.VERBOSE,
)
_PART_OF_A_NUMBER = re.compile(r"\d,0\d|(?:^|,)-0,\d")  # nobody lists 000, 05 or -0


def refuse_commas_in_numbers(root: Node, command: Node | None, correlation: Node | None) -> None:
    """Two places are spared, where nothing can be misread.

    An argument on a line of its own arrives as typed. The matrix's shape gives a split number
    away, so its rows may be written ``[1,0]``.
    """
    rows = correlation.value if isinstance(correlation, SequenceNode) else []
    whole_rows = {id(row) for row in rows if len(row.value) == len(rows)}
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ScalarNode) or id(node) in whole_rows:
            continue
        items = node.value
        if isinstance(node, MappingNode):
            items = [part for pair in node.value for part in pair]
        waiting += reversed(items)
        if node is command and isinstance(node, SequenceNode) and not node.flow_style:
            continue
        for run in _joined_by_commas(items):
            _refuse_if_a_number(run)


def _joined_by_commas(items: list[Node]) -> Iterator[list[ScalarNode]]:
    """The runs of unquoted values with a single comma, and no space, between them."""
    run: list[ScalarNode] = []
    for item in items:
        if not isinstance(item, ScalarNode) or item.style or not item.value:
            continue
        if run and not _touches(run[-1], item):
            yield run
            run = []
        run.append(item)
    if run:
        yield run


def _touches(first: ScalarNode, second: ScalarNode) -> bool:
    same_line = second.start_mark.line == first.end_mark.line
    return same_line and second.start_mark.column == first.end_mark.column + 1


def _refuse_if_a_number(run: list[ScalarNode]) -> None:
    text = ",".join(item.value for item in run)
    if _ONE_NUMBER.fullmatch(text) or (len(run) > 1 and _PART_OF_A_NUMBER.search(text)):
        raise MarkedYAMLError(
            problem=f"{text[:60]} seems to hold a thousands separator or a decimal comma. Write "
            "numbers as 1000 or 2.5, put a space after a comma between two values, and quote text",
            problem_mark=run[0].start_mark,
        )
