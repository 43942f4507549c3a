"""Reading a card as its reader would."""

import re


def run_snippets(card):
    """Run each block of Python on the card, and return the names that each defined."""
    blocks = re.findall(r"```python\n(.*?)```", card, re.DOTALL)
    assert blocks
    namespaces = [{} for _ in blocks]
    for block, namespace in zip(blocks, namespaces, strict=True):
        exec(block, namespace)
    return namespaces


def table_after(card, heading):
    """The cells of the first Markdown table under a heading, without its two header lines."""
    lines = re.search(r"(?:^\|.*\n)+", card.split(heading)[1], re.MULTILINE)[0].splitlines()
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines[2:]]
