"""An exported program holds each step as text, which later versions must go on reading."""

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("knotwork.torch")

GRID = (
    '"options":{"axes":[0,2,3,false],"method":[1],"ends":[0],"outside":[0],"fill":[-1,0,0],'
    '"period":[0],"digest":[1,2,3]},"rank":1,"leading":0,"knots":1,"is_padded":false'
)
POINTS = '"is_packed":true,"point_kinds":[null]'


@pytest.mark.parametrize(
    ("text", "others", "expected"),
    [
        (f'["Sample",{{"call":"Interpolator",{GRID},{POINTS},"nu":[0]}}]', [[0.5, 3]], [5, -1]),
        (f'["Planned",{{"call":"Plan",{GRID},{POINTS},"plan":[1]}}]', [[1.5, 3]], [25, -1]),
        (
            '["Along",{"call":"interp_along","options":{"outside":0,"fill":[-1,0,0]},"axis":0}]',
            [[0, 20, 30], [0, 2, 3]],
            [0, 1, -1],
        ),
        (
            '["Resize",{"call":"resize","options":{"method":[4,null,null,null,null]},"axes":[0]}]',
            [],
            [50 / 3],
        ),
        (
            '["Transform",{"call":"warp","options":{"degree":1,"boundary":7,"fill":[-1,0,0],'
            '"matrix":[1,0.75],"matrix_shape":[1,2]},"axes":[0],"rank":1}]',
            [],
            [7.5, 32.5, -1],
        ),
    ],
)
def test_a_stored_step_runs(text, others, expected):
    operands = [torch.tensor(x, dtype=torch.float64) for x in ([0, 10, 40], *others)]
    (found,) = torch.ops.knotwork.step(operands, text, [1, len(expected)], "float64")
    assert found.tolist() == pytest.approx(expected)
