"""Every public call has a docstring that suffices in help(), and whose example runs."""

import doctest
import inspect
import re

import pytest
from public_names import public_functions

PUBLIC = dict(public_functions())
NATIVE_MODULES = "knotwork", "knotwork.slicing"


def is_attribute(name):
    owner, _, member = name.rpartition(".")
    return isinstance(getattr(PUBLIC.get(owner), member, None), property)


ITEMS = {name: item for name, item in PUBLIC.items() if not is_attribute(name)}


def module_of(name):
    """knotwork.Plan.adjoint is in knotwork."""
    while (name := name.rpartition(".")[0]) in ITEMS:
        pass
    return name


def section(text, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^[\w ]+\n-{{4,}}\n|\Z)", text, re.M | re.S)
    return found[1] if found else ""


@pytest.mark.parametrize("name", [*filter(is_attribute, PUBLIC)])
def test_an_attribute_says_what_it_is(name):
    assert inspect.getdoc(PUBLIC[name])


@pytest.mark.parametrize("name", ITEMS)
def test_the_example_holds(name):
    text = section(inspect.getdoc(ITEMS[name]) or "", "Examples")
    test = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    assert any(example.want for example in test.examples), "an example should show its result"
    report = []
    doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test, out=report.append)
    assert not report, "".join(report)


@pytest.mark.parametrize("name", ITEMS)
def test_every_parameter_is_described(name):
    text = inspect.getdoc(ITEMS[name]) or ""
    headings = re.findall(r"^\S.*", section(text, "Parameters"), re.M)
    # A drop-in may leave its arguments to the original, which it then names.
    if module_of(name) in NATIVE_MODULES or not re.search(r"[Aa]rguments are those of\s+``", text):
        parameters = set(inspect.signature(ITEMS[name]).parameters) - {"self", "cls"}
        assert parameters <= set(re.findall(r"\w+", " ".join(headings)))


@pytest.mark.parametrize("name", ITEMS)
def test_the_result_and_the_errors_are_described(name):
    item = ITEMS[name]
    text, signature = inspect.getdoc(item) or "", inspect.signature(item)
    takes_arguments = bool(set(signature.parameters) - {"self", "cls"})
    if takes_arguments:
        assert section(text, "Raises")
    if takes_arguments and inspect.isfunction(item) and signature.return_annotation is not None:
        assert section(text, "Returns") or section(text, "Yields")
