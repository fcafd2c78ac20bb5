"""``like=`` against each library itself."""

from itertools import product

import numpy as np
import pytest
import resize_truth as truth
from numpy.testing import assert_allclose, assert_array_equal

import knotwork as kw

SIZES = [(1, 1), (2, 41), (5, 3), (13, 17), (13, 30), (26, 34), (7, 9), (40, 6)]


@pytest.fixture
def resize(xp):
    def run(x, size=None, axes=(0, 1), **options):
        return xp.numpy(kw.resize(xp(x), size, axes=axes, **options))

    return run


def assert_within_one(found, expected):
    assert found.dtype == expected.dtype
    assert_allclose(found.astype(int), expected.astype(int), 0, 1)


def assert_nearest(theirs, n, m, resize, **options):
    """Libraries find positions inexactly, so at a tie they may take either neighbour."""
    ramp = np.arange(n, dtype=np.float32)
    ours = resize(ramp, m, 0, **options)
    wider = [resize(ramp, m, 0, window=(e, n + e), edge="clamp", **options) for e in (-1e-4, 1e-4)]
    assert ((theirs == ours) | (theirs == wider[0]) | (theirs == wider[1])).all(), (n, m)


class TestPillow:
    @pytest.fixture(params=["BOX", "BILINEAR", "HAMMING", "BICUBIC", "LANCZOS"])
    def pair(self, request, resize):
        from PIL import Image

        method = request.param.lower().removeprefix("bi")

        def both(x, size, box=None):
            image, kernel = Image.fromarray(x), Image.Resampling[request.param]
            left, top, right, bottom = box or (0, 0, *image.size)
            # Pillow 13 sometimes takes the rows first. Two calls give the order of earlier ones.
            if int(Image.__version__.split(".")[0]) >= 13 and image.height <= 100 * image.width:
                image = image.resize(
                    (size[1], image.height), kernel, (left, 0, right, image.height)
                )
                left, right = 0, image.width
            theirs = image.resize(size[::-1], kernel, (left, top, right, bottom))
            window = box and [box[1::2], box[0::2]]
            return resize(x, size, method=method, like="pillow", window=window), np.array(theirs)

        return both

    # Pillow's box misplaces ties. These sizes are odd in ways that leave none.
    @pytest.mark.parametrize("size", [(1, 1), (5, 3), (37, 19), (91, 53), (11, 45), (129, 201)])
    def test_bytes_are_exact(self, pair, rng, size):
        for shape in (37, 53), (37, 53, 3):
            x = rng.integers(0, 256, shape, np.uint8)
            assert_array_equal(*pair(x, size))
            assert_array_equal(*pair(x, size, (3.3, 1.7, 47.1, 30.03)))

    def test_a_tall_image_has_its_rows_shrunk_first(self, pair, rng):
        assert_array_equal(*pair(rng.integers(0, 256, (701, 5), np.uint8), (301, 3)))

    @pytest.mark.parametrize("size", [(5, 3), (91, 19)])
    def test_other_dtypes(self, pair, rng, size):
        assert_allclose(*pair(rng.random((37, 53), np.float32), size), 0, 1e-6)
        assert_within_one(*pair(rng.integers(20000, 45000, (37, 53), np.uint16), size))

    def test_the_default_and_nearest(self, resize, rng):
        from PIL import Image

        x = rng.integers(0, 256, (37, 53, 3), np.uint8)
        assert_array_equal(resize(x, (70, 20), like="pillow"), Image.fromarray(x).resize((20, 70)))
        for n, m in product((1, 2, 7, 26, 40), repeat=2):
            ramp = Image.fromarray(np.arange(n, dtype=np.float32)[None])
            theirs = np.array(ramp.resize((m, 1), Image.Resampling.NEAREST))[0]
            assert_nearest(theirs, n, m, resize, method="nearest", like="pillow")


class TestOpenCV:
    @pytest.fixture
    def cv2(self):
        return pytest.importorskip("cv2")

    @pytest.mark.parametrize("flag", ["LINEAR", "LINEAR_EXACT", "CUBIC", "LANCZOS4", "AREA"])
    def test_sizes_and_scales(self, cv2, resize, rng, flag):
        options = {"method": flag.lower().removesuffix("_exact").strip("4"), "like": "opencv"}
        interpolation = getattr(cv2, f"INTER_{flag}")
        floats, bytes_ = rng.random((13, 17, 3), np.float32), rng.integers(0, 256, (13, 17), "u1")
        for size in SIZES:
            theirs = [
                cv2.resize(x, size[::-1], interpolation=interpolation) for x in (floats, bytes_)
            ]
            assert_allclose(resize(floats, size, **options), theirs[0], 0, 1e-5)
            assert_within_one(resize(bytes_, size, **options), theirs[1])
        for fy, fx in (1.5, 2.5), (0.3, 0.7), (1.01, 1.02), (1.02, 0.4):
            theirs = cv2.resize(floats, None, None, fx, fy, interpolation)
            assert_allclose(resize(floats, scale=(fy, fx), **options), theirs, 0, 1e-5)

    @pytest.mark.parametrize(
        ("flag", "method"), [("NEAREST", "nearest"), ("NEAREST_EXACT", kw.Nearest("up"))]
    )
    def test_nearest(self, cv2, resize, flag, method):
        for n, m in product((1, 2, 7, 22, 26, 41), repeat=2):
            ramp = np.arange(n, dtype=np.float32)[None]
            theirs = cv2.resize(ramp, (m, 1), interpolation=getattr(cv2, f"INTER_{flag}"))[0]
            assert_nearest(theirs, n, m, resize, method=method, like="opencv")


ONNX_MAPS = {
    "half_pixel": "centers",
    "half_pixel_symmetric": "symmetric",
    "asymmetric": "asymmetric",
    "align_corners": "corners",
}
ONNX_TIES = {
    "round_prefer_floor": "down",
    "round_prefer_ceil": "up",
    "floor": "floor",
    "ceil": "ceil",
}


class TestOnnx:
    @pytest.fixture
    def onnx_resize(self):
        runtime, onnx = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx")

        def run(x, sizes=None, scales=None, roi=None, map_="half_pixel", **attributes):
            given = {"x": x, "roi": roi, "scales": scales, "sizes": sizes}
            feeds = {
                name: np.asarray(value, np.int64 if name == "sizes" else np.float32)
                for name, value in given.items()
                if value is not None
            }
            helper = onnx.helper
            names = [name if name in feeds else "" for name in given]
            node = helper.make_node(
                "Resize", names, ["y"], coordinate_transformation_mode=map_, **attributes
            )
            inputs = [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape
                )
                for name, a in feeds.items()
            ]
            output = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
            graph = helper.make_graph([node], "resize", inputs, [output])
            model = helper.make_model(
                graph, ir_version=9, opset_imports=[helper.make_opsetid("", 19)]
            )
            return runtime.InferenceSession(model.SerializeToString()).run(None, feeds)[0]

        return run

    @pytest.mark.parametrize("map_", ONNX_MAPS)
    @pytest.mark.parametrize("antialias", [0, 1])
    def test_linear_and_cubic(self, onnx_resize, resize, rng, map_, antialias):
        x = rng.random((13, 17), np.float32)
        for mode, a, excludes in (
            ("linear", -0.75, antialias),
            ("cubic", -0.75, 0),
            ("cubic", -0.5, 1),
        ):
            theirs = {"mode": mode, "cubic_coeff_a": a, "exclude_outside": excludes, "map_": map_}
            theirs["antialias"] = antialias
            ours = {
                "method": kw.Cubic(a) if a != -0.75 else mode,
                "edge": "drop" if excludes else None,
                "align": ONNX_MAPS[map_],
                "antialias": antialias or None,
                "like": "onnx",
            }
            for size in SIZES:
                assert_allclose(resize(x, size, **ours), onnx_resize(x, size, **theirs), 0, 2e-5)
            for scale in (1.5, 2.3), (0.4, 0.6):
                expected = onnx_resize(x, scales=scale, **theirs)
                assert_allclose(resize(x, scale=scale, **ours), expected, 0, 2e-5)

    @pytest.mark.parametrize(("map_", "rounding"), list(product(ONNX_MAPS, ONNX_TIES)))
    def test_nearest(self, onnx_resize, resize, map_, rounding):
        options = {"method": kw.Nearest(ONNX_TIES[rounding]), "align": ONNX_MAPS[map_]}
        # Ratios that floats hold exactly, so that the ties are ONNX's own.
        for n, m in (
            [(5, 9), (9, 5), (4, 1)] if map_ == "align_corners" else [(4, 8), (12, 8), (4, 1)]
        ):
            ramp = np.arange(n, dtype=np.float32)
            theirs = onnx_resize(ramp, [m], map_=map_, nearest_mode=rounding)
            assert_array_equal(resize(ramp, m, 0, like="onnx", **options), theirs)
            if (map_, rounding) == ("half_pixel", "round_prefer_floor"):
                assert_array_equal(resize(ramp, m, 0, like="onnx"), theirs)

    @pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
    def test_crop_and_resize(self, onnx_resize, resize, rng, mode):
        x = rng.random((13, 17), np.float32)
        for size, roi in product(
            [(7, 23), (1, 5)], [(0.11, 0.23, 0.83, 0.71), (-0.21, 0.3, 0.9, 1.33)]
        ):
            theirs = onnx_resize(
                x, size, roi=roi, map_="tf_crop_and_resize", mode=mode, extrapolation_value=9.0
            )
            window = [(roi[a] * (n - 1), roi[a + 2] * (n - 1) + 1) for a, n in enumerate(x.shape)]
            found = resize(
                x, size, method=mode, align="corners", window=window, fill=9, like="onnx"
            )
            assert_allclose(found, theirs, 0, 2e-5)

    def test_pytorch_half_pixel_differs_only_at_size_1(self, onnx_resize, resize, rng):
        x, options = rng.random((13, 17), np.float32), {"method": "linear", "like": "onnx"}
        found = resize(resize(x, 1, 0, align="corners", **options), 9, 1, **options)
        assert_allclose(
            found, onnx_resize(x, (1, 9), map_="pytorch_half_pixel", mode="linear"), 0, 1e-5
        )

    def test_a_scale_is_a_float32(self, resize):
        assert resize(np.zeros(10), None, 0, scale=0.7, like="onnx").shape == (6,)


class TestJax:
    @pytest.mark.parametrize("antialias", [None, False])
    @pytest.mark.parametrize(
        ("name", "method"),
        [
            ("linear", None),
            ("cubic", "cubic"),
            ("lanczos3", "lanczos"),
            ("lanczos5", kw.Lanczos(5)),
        ],
    )
    def test_filters(self, resize, rng, name, method, antialias):
        jax = pytest.importorskip("jax")
        options = {"method": method, "antialias": antialias, "like": "jax"}
        with jax.default_device(jax.devices("cpu")[0]):
            for x, size in (
                (rng.random((13, 17, 4)), (5, 30, 7)),
                (rng.integers(0, 256, 9, "u1"), (4,)),
            ):
                theirs = np.asarray(jax.image.resize(x, size, name, antialias is None))
                found = resize(x, size, None, **options)
                assert found.dtype == theirs.dtype
                assert_allclose(found, theirs, 0, 1e-12 if x.ndim > 1 else 1e-4)

    def test_nearest(self, resize):
        jax = pytest.importorskip("jax")
        for n, m in (2, 7), (26, 22), (7, 1):
            theirs = np.asarray(jax.image.resize(np.arange(n, dtype=np.float32), (m,), "nearest"))
            assert_nearest(theirs, n, m, resize, method="nearest", like="jax")


@pytest.mark.parametrize(
    "options",
    [
        {"method": kw.Nearest("floor"), "align": "asymmetric", "edge": "clamp"},
        {"method": kw.Nearest("up"), "align": "centers", "edge": "clamp"},
        *(
            {"method": method, "align": align, "edge": edge}
            for method, edge in [
                ("linear", "clamp"),
                (kw.Cubic(-0.75), "clamp"),
                ("lanczos", "drop"),
            ]
            for align in ("corners", "centers")
        ),
    ],
    ids=str,
)
def test_the_modes_of_cubek(resize, rng, options):
    x = rng.uniform(-3, 3, (2, 13, 17, 3)).astype(np.float32)
    for size in SIZES:
        expected = truth.resize(x, size, (1, 2), antialias=False, **options)
        truth.assert_matches(resize(x, size, (1, 2), antialias=False, **options), expected)
