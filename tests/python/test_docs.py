"""The Python in the README and the manual runs."""

import re
import runpy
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


def test_the_resize_gallery_draws_its_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / "examples" / "resize_gallery.py", run_name="__main__")
    assert {path.name for path in tmp_path.iterdir()} == {
        "resize_filters.png",
        "resize_conventions.png",
    }


def test_the_ocean_keeps_every_valid_node(tmp_path, monkeypatch, capsys):
    example = runpy.run_path(ROOT / "examples" / "ocean.py")
    if not Path(example["DATA"]).exists():
        pytest.skip("needs the package ferret-datasets")
    monkeypatch.chdir(tmp_path)
    example["main"]()
    assert "knotwork loses 0 of 718,725 valid nodes" in capsys.readouterr().out
    assert (tmp_path / "ocean.png").exists()


def test_the_warp_of_a_brain_is_recovered(tmp_path, monkeypatch):
    pytest.importorskip("nibabel")
    example = runpy.run_path(ROOT / "examples" / "brain.py")
    if not Path(example["DATA"]).exists():
        pytest.skip("needs the package mricron-data")
    monkeypatch.chdir(tmp_path)
    assert example["main"]() < 0.5
    assert (tmp_path / "brain.png").exists()
