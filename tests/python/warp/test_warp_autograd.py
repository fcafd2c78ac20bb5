"""The derivatives of ``kw.warp`` and its transpose in PyTorch."""

from functools import partial

import numpy as np
import pytest
from gradients import check_derivatives, gradients
from warp_truth import EDGES, turn

import knotwork as kw

torch = pytest.importorskip("torch")
SHAPE, SIZE = (6, 7), (4, 5)


def mappings(noise, rng):
    like = noise(1)

    def matrices(*batch, is_projective=False):
        each = [turn(rng, SHAPE, SIZE, 1.4, is_projective) for _ in np.ndindex(*batch)]
        return like.new_tensor(np.reshape(each, (*batch, -1, 3)))

    return [
        {"matrix": matrices()},
        {"matrix": matrices(2, is_projective=True)},
        {"coordinates": 8 * noise(*SIZE, 2) - 1},
        {"displacement": 3 * noise(2, *SIZE, 2) - 1},
        {"matrix": matrices(1), "displacement": noise(2, *SIZE, 2)},
        {"matrix": matrices(2, is_projective=True), "displacement": noise(*SIZE, 2)},
    ]


@pytest.mark.parametrize("method", ["nearest", "linear", "cubic", "lanczos", "spline"])
def test_derivatives_in_the_input_and_the_mapping(noise, rng, method):
    for mapping, edge in zip(mappings(noise, rng), rng.permutation(EDGES), strict=True):
        # The axes run against the order in memory.
        options = {"axes": (3, 1), "method": method, "edge": str(edge), "fill": (1, -2, 3)}

        def forward(x, *where, names=tuple(mapping), options=options):
            return kw.warp(x, size=SIZE, **dict(zip(names, where, strict=True)), **options)

        def adjoint(y, *where, names=tuple(mapping), options=options):
            return kw.warp_adjoint(y, SHAPE, **dict(zip(names, where, strict=True)), **options)

        check_derivatives(forward, noise(2, SHAPE[1], 3, SHAPE[0]), *mapping.values())
        check_derivatives(adjoint, noise(2, SIZE[1], 3, SIZE[0]), *mapping.values())


def test_one_axis_and_three(noise, rng):
    for shape in (9,), (4, 5, 6):
        matrix = noise(1).new_tensor(turn(rng, shape, shape, is_projective=True))
        check_derivatives(
            lambda x, m, u: kw.warp(x, matrix=m, displacement=u),
            noise(shape),
            matrix,
            noise(*shape, len(shape)),
        )
        check_derivatives(lambda x, m: kw.warp(x, matrix=m), noise(shape), matrix)


def test_antialiasing_has_a_gradient_in_the_input_alone(noise, rng):
    for mapping in mappings(noise, rng):
        call = partial(kw.warp, size=SIZE, axes=(1, 2), antialias=True, fill=2)
        check_derivatives(partial(call, **mapping), noise(2, *SHAPE))
        with pytest.raises(TypeError, match="with antialias, only the input has a gradient"):
            call(noise(2, *SHAPE), **{name: own.requires_grad_() for name, own in mapping.items()})


def test_a_diagonal_matrix_and_complex_numbers(noise):
    matrix = noise(1).new_tensor([[-0.7, 0, 4.13], [0, 1.3, -1.27]])
    x = torch.complex(noise(SHAPE), noise(SHAPE))
    check_derivatives(lambda x, m: kw.warp(x, matrix=m, method="cubic", fill=1j), x, matrix)


def test_float32_gradients_agree_with_those_of_grid_sample(noise):
    x, grid = noise(2, 3, 30, 40).float(), noise(2, 25, 35, 2).float() * 2.2 - 1.1
    cotangent, scale = noise(2, 3, 25, 35).float(), grid.new_tensor([39, 29]) / 2

    def ours(x, grid):
        return kw.warp(x, coordinates=((grid + 1) * scale).flip(-1), axes=(2, 3), edge="constant")

    theirs = partial(torch.nn.functional.grid_sample, align_corners=True)
    found, expected = (gradients(f, x, grid, cotangent=cotangent) for f in (ours, theirs))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-3)


def test_a_point_that_reads_nothing_adds_nothing_to_the_matrix(noise):
    x, moves = noise(SHAPE), noise(*SHAPE, 2)
    moves[1, 2], moves[2] = torch.nan, 0
    matrix = x.new_tensor([[1, 0, 0], [0, 1, 0], [1, 0, -2]])
    found = gradients(lambda m, u: kw.warp(x, matrix=m, displacement=u), matrix, moves)
    assert all(gradient.isfinite().all() for gradient in found)


def test_a_matrix_may_be_a_list_of_tensors_or_stay_on_the_host(noise):
    x, shift = noise(SHAPE), torch.tensor(0.3, dtype=torch.float64)
    check_derivatives(lambda s: kw.warp(x, matrix=[[1, 0, s], [0, 1, 0.25]]), shift)


def test_vmap_takes_each_matrix(noise, rng):
    x, matrices = noise(SHAPE), mappings(noise, rng)[1]["matrix"]
    found = torch.vmap(lambda m: kw.warp(x, matrix=m))(matrices)
    torch.testing.assert_close(found, kw.warp(x.expand(2, *SHAPE), matrix=matrices, axes=(1, 2)))


def test_what_would_drop_a_gradient_is_refused(noise):
    matrix = torch.eye(2, 3, requires_grad=True)
    with pytest.raises(TypeError, match="would drop the gradient"):
        kw.warp(noise(SHAPE).byte(), matrix=matrix)
    with pytest.raises(TypeError, match="out must be None"):
        kw.warp(noise(SHAPE), matrix=matrix, out=noise(SHAPE))
    with pytest.raises(TypeError, match="warp: fill"):
        kw.warp(noise(SHAPE), matrix=matrix, fill=torch.ones((), requires_grad=True))
