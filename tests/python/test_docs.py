"""The Python in the README and the manual runs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", BLOCKS)
def test_the_examples_hold(page):
    code = "\n".join(BLOCKS[page])
    assert "assert" in code, "an example should check its own result"
    exec(code, {})
