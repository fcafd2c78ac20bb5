"""No option of a public call is read by its truth alone."""

import numpy as np
import pytest
from public_calls import FAMILIES, arguments_of, code_of, public_parameters
from test_containers import outcome

SWITCHES = {
    f"{example.func.__module__}.{example.func.__qualname__}-{name}": (example, name, value)
    for examples in FAMILIES.values()
    for example in examples
    for name, value in arguments_of(example)[1].arguments.items()
    if isinstance(value, bool)
}
each_switch = pytest.mark.parametrize(("example", "name", "value"), SWITCHES.values(), ids=SWITCHES)


@each_switch
def test_what_is_merely_true_or_false_is_refused(example, name, value):
    for junk in (False,) * 7, [], "False", 2, np.nan, np.zeros(2, bool), np.ma.masked:
        error = outcome(example, (name,), junk)
        assert isinstance(error, Exception), junk
        assert name in str(error), junk


@each_switch
def test_numpys_bools_and_integers_are_read(example, name, value):
    expected = outcome(example, (name,), value)
    # As a number, skipna is a weight.
    for same in np.bool_(value), *[int(value), np.int8(value)] * (name != "skipna"):
        np.testing.assert_array_equal(outcome(example, (name,), same), expected)


def test_every_switch_is_tried():
    tried = {(code_of(example.func), name) for example, name, _ in SWITCHES.values()}
    wanted = public_parameters("bool")
    assert [f"{call}({name})" for call, code, name in wanted if (code, name) not in tried] == []
