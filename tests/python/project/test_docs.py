"""The Python in the README and the manual runs."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


@pytest.mark.parametrize("page", BLOCKS)
def test_the_examples_hold(page):
    code = "\n".join(BLOCKS[page])
    assert "assert" in code, "an example should check its own result"
    exec(code, {})


def test_the_python_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "python_reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["text"](), "run scripts/python_reference.py"


def test_the_cpp_reference_has_every_public_name():
    headers = "".join(path.read_text("utf-8") for path in ROOT.glob("include/knotwork/*.h"))
    public = re.sub(r"namespace detail \{.*?\}  // namespace detail", "", headers, flags=re.DOTALL)
    types = re.findall(r"^(?:class|struct|enum class|using) (\w+) [{:=]", public, re.MULTILINE)
    functions = re.findall(r"^\w[\w:<>, ]* (\w+)\(", public, re.MULTILINE)
    assert {"Interpolator", "resize"} <= {*types, *functions}
    listed = re.findall(r"\w+", (ROOT / "docs" / "cpp_api.md").read_text("utf-8"))
    assert {*types, *functions} <= set(listed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], name


def test_the_trajectories_example_learns_its_table():
    pytest.importorskip("jax")
    before, after = runpy.run_path(str(ROOT / "examples" / "jax_trajectories.py"))["main"]()
    assert after < before / 5


def test_the_resize_gallery_draws_its_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "resize_gallery.py"), run_name="__main__")
    assert {path.name for path in tmp_path.iterdir()} == {
        "resize_filters.png",
        "resize_conventions.png",
    }


def test_the_terrain_is_rebuilt_better_than_it_was_surveyed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "survey.py"), run_name="__main__")
    noise, around, within = map(float, re.findall(r": ([\d.]+) m", capsys.readouterr().out))
    assert around < 0.8 * noise < within < 2 * noise
    assert (tmp_path / "survey.png").exists()


def test_the_ocean_keeps_every_valid_node(tmp_path, monkeypatch, capsys):
    example = runpy.run_path(str(ROOT / "examples" / "ocean.py"))
    if not Path(example["DATA"]).exists():
        pytest.skip("needs the package ferret-datasets")
    monkeypatch.chdir(tmp_path)
    example["main"]()
    printed = capsys.readouterr().out
    assert "knotwork loses 0 of 718,725 valid nodes" in printed
    assert "At 5 degrees, 0 of" in printed
    assert re.search(r"mean is (18\.\d+) °C before, and \1 °C after", printed)
    assert {path.name for path in tmp_path.iterdir()} == {"ocean.png", "isotherm.png"}


def test_the_warp_of_a_brain_is_recovered(tmp_path, monkeypatch):
    pytest.importorskip("nibabel")
    example = runpy.run_path(str(ROOT / "examples" / "brain.py"))
    if not Path(example["DATA"]).exists():
        pytest.skip("needs the package mricron-data")
    monkeypatch.chdir(tmp_path)
    before, after = example["main"]()
    assert after.error < 0.5 < 4 < before.error
    assert after.dice.shape == (116,)
    assert before.dice.mean() < 0.7 < 0.98 < after.dice.mean()
    assert after.dice.min() > 0.9
    assert (tmp_path / "brain.png").exists()


def test_the_brain_example_counts_dice_rightly():
    pytest.importorskip("nibabel")
    torch = pytest.importorskip("torch")
    dice = runpy.run_path(str(ROOT / "examples" / "brain.py"))["dice"]
    found, wanted = torch.tensor([[0, 1, 1, 1, 2, 0, 0], [1, 1, 0, 0, 2, 3, 0]], dtype=torch.uint8)
    assert dice(found, wanted).tolist() == pytest.approx([2 / 5, 1, 0])
