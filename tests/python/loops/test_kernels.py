"""`Interpolator.view` in the kernels of CuPy and Numba, against calls from Python."""

import gc
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import table_kinds
from table_kinds import assert_jets_agree, jets_of, make, points_for

import knotwork as kw

KERNEL = """
#include <knotwork/spline_view.h>

template <typename Result, typename T>
__device__ void put(T* out, int i, const Result& result) { ((Result*)out)[i] = result; }

extern "C" __global__ void jets(%(view)s f, const double* x, %(real)s* values, %(real)s* gradients,
                                %(real)s* hessians) {
  const int i = threadIdx.x;
  put(values, i, f.cursor()(%(point)s));
  put(gradients, i, f.value_and_gradient(%(point)s));
  put(hessians, i, f.hessian(%(point)s));
}
"""


def source_for(view):
    rank, real = len(view.traits.degrees), "float" if "float" in view.type_name else "double"
    point = ", ".join(f"x[{rank} * i + {a}]" for a in range(rank))
    return KERNEL % {"view": view.type_name, "real": real, "point": point}


@pytest.fixture
def cuda(cupy):
    return pytest.importorskip("numba.cuda")


def launch(cupy, source, view, points, expected):
    rank = points.shape[1]
    shapes = expected[0].shape, (*expected[0].shape, 1 + rank), expected[2].shape
    outputs = [cupy.zeros(shape, expected[0].dtype) for shape in shapes]
    kernel = cupy.RawKernel(source, "jets", (f"-I{kw.get_include()}",))
    kernel((1,), (len(points),), (view, cupy.asarray(points), *outputs))
    values, gradients, hessians = map(cupy.asnumpy, outputs)
    return values, gradients[..., 1:], hessians


@pytest.mark.parametrize("name", ["cubic", "pchip", "float32"])
def test_the_header_needs_nothing_but_nvrtc(name):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(
        source_for(make(name).view()).encode(), b"a.cu", 0, [], []
    )
    options = [f"-I{kw.get_include()}".encode(), b"--std=c++17"]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    nvrtc.nvrtcGetProgramLog(program, log := bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]))
    assert (status, log) == (0, b"\0")


@pytest.mark.parametrize("name", table_kinds.WITH_VIEWS)
def test_a_raw_kernel(cupy, name):
    view, f = make(name, cupy.asarray).view(), make(name)
    gc.collect()
    cupy.ones(1 << 20)  # in any memory that has been freed
    points = points_for(f)
    expected = jets_of(f, points)
    assert_jets_agree(launch(cupy, source_for(view), view, points, expected), expected)


def test_a_view_of_another_type_or_of_the_host_gives_nan(cupy):
    f = make("cubic")
    points = points_for(f)
    for view in f.view(), make("linear", cupy.asarray).view():
        found = launch(cupy, source_for(f.view()), view, points, jets_of(f, points))
        assert all(np.isnan(own).all() for own in found)


def test_a_numba_kernel_takes_views_of_several_types(cupy, cuda):
    @cuda.jit(device=True)
    def height(f, x, y):
        return f(x, y)

    @cuda.jit
    def jets(f, points, values, gradients, hessians):
        i = cuda.grid(1)
        x, y = points[i]
        values[i] = height(f, x, y)
        gradients[i, 0], gradients[i, 1] = f.value_and_gradient(x, y)[1]
        rows = f.hessian(x, y)
        for a in range(2):
            hessians[i, a, 0], hessians[i, a, 1] = rows[a]

    for name in "cubic", "linear", "pchip", "widened", "cubic":
        f = make(name)
        points = points_for(f)
        expected = jets_of(f, points)
        outputs = [cupy.zeros(own.shape, own.dtype) for own in expected]
        jets[1, len(points)](f.to("cuda").view(), cupy.asarray(points), *outputs)
        assert_jets_agree(map(cupy.asnumpy, outputs), expected)
    with pytest.raises(TypeError, match="cannot read the host"):
        jets[1, 1](f.view(), cupy.asarray(points), *outputs)


def test_fields_and_large_integers_in_a_numba_kernel(cupy, cuda):
    @cuda.jit
    def pick(f, g, time, out):
        values, gradients = f.value_and_gradient(1.25, 2)
        out[0], out[1], out[2] = f(1.25, 2)[2][1], values[1][0], gradients[2][0][1]
        out[3], out[4] = f.hessian(1.25, 2)[1][1][0][1], g(time)

    f, out = make("fields"), cupy.zeros(5)
    g = kw.Interpolator([2**62 + np.array([0, 1000])], cupy.array([0.0, 1000]))
    pick[1, 1](f.to("cuda").view(), g.view(), 2**62 + 251, out)
    values, gradients, hessians = (own[0] for own in jets_of(f, [(1.25, 2)]))
    expected = [values[2, 1], values[1, 0], gradients[2, 0, 1], hessians[1, 1, 0, 1], 251]
    assert_jets_agree([out.get()], [np.array(expected)])


@pytest.mark.parametrize("name", table_kinds.WITHOUT_VIEWS)
def test_what_has_no_view_says_why(name):
    with pytest.raises(TypeError, match=r"^Interpolator: a view (needs real floating|cannot mix)"):
        make(name).view()


def test_the_example_traces_particles():
    pytest.importorskip("numba")
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "particles.py"))
    assert max(example["main"](500).values()) < 1e-4


def test_a_view_is_not_pickled():
    with pytest.raises(TypeError, match="pickle the interpolator"):
        pickle.dumps(make("cubic").view())
