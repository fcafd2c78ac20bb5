"""The jobs in each table of docs/performance.md, and the cells that measure them."""

from benchmarks.summary import Cells, Job

THREE_AXES = r"\((\d+, ){2}\d+\)"

TABLES = [
    Job(
        "A linear table on 2 uneven axes",
        Cells("gpu/table-2d"),
        Cells("gpu/compilers", "2-d linear table"),
        Cells("cpu/table", "2-d"),
        headline="2-d linear table",
    ),
    Job("A linear table on 4 uneven axes", Cells("gpu/table-4d"), Cells("cpu/table", "4-d")),
    Job("A linear table on 6 uneven axes", Cells("gpu/table-6d")),
    Job("One point of a 2-d linear table", Cells("cpu/one-point"), headline="one point of it"),
    Job(
        "A 3-d cubic spline, at 10^6 points in an eighth of its volume",
        Cells("cubic-box"),
        headline="3-d cubic spline",
    ),
    Job("The same spline, at points all over it", Cells("gpu/cubic-all")),
    Job("The same spline, ten times, with the upload and download", Cells("gpu/cubic-host")),
    Job("A 256³ cubic spline, too large for the GPU's cache", Cells("gpu/cubic-big")),
    Job("100 fields at the same points, in one call of a `kw.Plan`", Cells("plan", "fields")),
    Job("Linear and cubic tables, point by point inside `@njit`", Cells("cpu/njit")),
]

REAL_TABLES = [
    Job("A cubic on axes from `linspace`, `arange` or `range`", Cells("fields", "evenly")),
    Job("A cubic with three fields", Cells("fields", "3 fields")),
    Job("A cubic's Hessian", Cells("fields", "hessian")),
    Job("PCHIP", Cells("fields", "PCHIP$")),
    Job("PCHIP with its gradient", Cells("fields", "PCHIP with")),
    Job("A cubic on 4 axes", Cells("gpu/cubic-4d")),
    Job("Refitting a cubic of 2 to 4 axes (`with_values`)", Cells("gpu/fit", "large|small")),
    Job("Refitting a cubic of 1 to 3 million nodes in a line", Cells("gpu/fit", "long")),
    Job("Making a cubic on a long `Uniform` axis", Cells("gpu/new")),
    Job(
        "Moving an atmosphere to new levels (`interp_along`)",
        Cells("gpu/columns", "check"),
        Cells("cpu/columns", "atmo"),
    ),
    Job("Inverting a monotone 2-d cubic (`solve`)", Cells("solve")),
    Job("Interpolating columns at sorted targets", Cells("cpu/columns", "sorted")),
    Job(
        "A training step of a linear 3-d table, repeatable", Cells("training", "linear", THREE_AXES)
    ),
    Job(
        "That of a cubic one, against PyTorch's linear step", Cells("training", "cubic", THREE_AXES)
    ),
]

POLYNOMIALS = [
    Job(
        "A piecewise polynomial (`NdPPoly`) on 1 to 4 axes, at 500,000 points",
        Cells("gpu/ppoly", cell="500000 points, extrapolate=(True|periodic)"),
        Cells("cpu/ppoly", "500,000", ".*extrapolate=(True|periodic)"),
        headline="piecewise polynomial",
    ),
    Job(
        "The same, with `extrapolate=False`",
        Cells("gpu/ppoly", cell="500000 points, extrapolate=False"),
        Cells("cpu/ppoly", "500,000", ".*extrapolate=False"),
        headline="not extrapolating",
    ),
    Job(
        "The same, at 5 points",
        Cells("gpu/ppoly", cell="5 points"),
        Cells("cpu/ppoly", "5 points"),
    ),
    Job("Fitting a 64³ cubic spline on uneven axes", Cells("cpu/fit")),
    Job("Fitting a 1-d spline on 7 to 1,009 nodes", Cells("sweep-curves", "fit")),
    Job("Evaluating that spline", Cells("sweep-curves", "evaluation")),
    Job(
        "Fitting a 1-d cubic on 10^6 nodes (CuPy is given only 10^4)",
        Cells("long-cubic", ".*fit"),
    ),
    Job("Evaluating that cubic at 10^6 points", Cells("long-cubic", ".*evaluation")),
]

FITS = [
    Job("`kw.fit`, from 10^6 points to a 64² cubic", Cells("cpu/scattered-fit", cell="1000000 ")),
    Job("`kw.fit` on a 512² mesh", Cells("gridded-fit", cell=r"\(512")),
    Job("`kw.fit` on a 40³ mesh", Cells("gridded-fit", cell=r"\(40")),
    Job("`interp1d`, linear", Cells("cpu/names", "interp1d$")),
    Job("`interp1d`, cubic", Cells("cpu/names", "interp1d, cubic")),
    Job("`RectBivariateSpline`", Cells("cpu/names", "Rect")),
    Job("`numpy.interp`", Cells("names", "numpy")),
    Job("Smoothing a curve", Cells("cpu/names", "make_smoothing|Univariate")),
]

RESIZES = [
    Job(
        "Enlarging float32 frames from 1080p to 4K, bilinear",
        Cells("gpu/up-2d", "linear"),
        Cells("gpu/compilers", "1080p to 4K, linear$"),
        Cells("cpu/resize", "float32 linear to 2160"),
        headline="1080p to 4K",
    ),
    Job(
        "The backward pass of that",
        Cells("gpu/up-2d-back", "linear"),
        Cells("gpu/compilers", "1080p to 4K, linear, backward"),
        headline="its backward",
    ),
    Job("The same enlargement, nearest", Cells("gpu/compilers", "1080p to 4K, nearest")),
    Job(
        "The same enlargement, bicubic",
        Cells("gpu/up-2d", "cubic"),
        Cells("cpu/resize", "float32 cubic to 2160"),
    ),
    Job("The same enlargement of uint8, bilinear or bicubic", Cells("cpu/resize", "uint8.*2160")),
    Job(
        "Shrinking float32 frames from 1080p to 224x224, antialiased",
        Cells("gpu/down-2d", "(linear|cubic)$"),
        Cells("gpu/compilers", "1080p to 224x224"),
        Cells("cpu/resize", "float32.*224"),
        headline="1080p to 224x224",
    ),
    Job("The backward pass of that", Cells("gpu/down-2d", ".*backward")),
    Job("The same shrink of uint8", Cells("gpu/bytes"), Cells("cpu/resize", "uint8.*224")),
    Job("The geometric mean of the CPU's 1080p resizes", Cells("cpu/resize", "geometric mean")),
    Job("Doubling float32 feature maps, forward or backward", Cells("gpu/features")),
    Job("The same in float16, channels last", Cells("gpu/features-half")),
    Job("Doubling volumes, trilinear, forward or backward", Cells("gpu/up-3d")),
    Job("Odd widths, and sizes with no common factor", Cells("awkward", "odd|no common")),
    Job("Random crops to 224x224, with a new size each call", Cells("awkward", "random crops")),
]

WARPS = [
    Job(
        "Turning RGB frames of bytes, linear (`kw.warp`)",
        Cells("gpu/frames", "uint8, linear"),
        Cells("cpu/frames", "RGB uint8", "1080p, linear"),
        headline="warp of RGB frames",
    ),
    Job(
        "The same, nearest and cubic",
        Cells("gpu/frames", "uint8, [nc]"),
        Cells("cpu/frames", "RGB uint8", "1080p, [nc]"),
    ),
    Job(
        "RGB frames of float32, by all three",
        Cells("gpu/frames", "float32"),
        Cells("cpu/frames", "RGB float32"),
    ),
    Job("Grey frames of bytes", Cells("cpu/frames", "grey uint8")),
    Job("Grey frames of float32", Cells("cpu/frames", "grey float32")),
    Job("A training batch, with a matrix for each image", Cells("gpu/augment")),
    Job("A batch of random resized crops, antialiased", Cells("gpu/crops")),
    Job("A cubic-spline patch of a large volume", Cells("patch")),
    Job("Enlarging or turning an atlas of 117 labels", Cells("labels", ".*against linear")),
    Job("Four slices of that", Cells("cpu/labels", ".*slices")),
    Job("The argmax of enlarged scores", Cells("argmax")),
    Job(
        "Turning a volume, cubic (`affine_transform`)",
        Cells("gpu/affine"),
        Cells("cpu/warp"),
        headline="affine_transform",
    ),
    Job("Finding a volume's cubic coefficients (`spline_filter`)", Cells("gpu/prefilter")),
    Job("Other `ndimage` zooms, shifts, turns and maps", Cells("other-warps", "ndimage")),
    Job(
        "Sampling a volume through a grid, trilinear (`grid_sample`)",
        Cells("gpu/warp"),
        Cells("gpu/compilers", "grid_sample"),
        Cells("cpu/other-warps", "grid_sample$", r"\((\d+, ){4}"),
        headline="grid_sample",
    ),
    Job(
        "Both gradients of that",
        Cells("gpu/warp-back", ".*gradients$"),
        Cells("cpu/other-warps", "grid_sample, both", r"\((\d+, ){4}"),
    ),
    Job("Both gradients, repeatable, which PyTorch's are not", Cells("gpu/warp-back", ".*repeat")),
    Job(
        "`grid_sample` of images and feature maps",
        Cells("other-warps", "grid_sample$", r"\((\d+, ){3}\d+\)"),
    ),
    Job(
        "Both gradients of that",
        Cells("other-warps", "grid_sample, both", r"\((\d+, ){3}\d+\)"),
    ),
]

ROUTINES = [
    Job(
        "Copying a slice, crop or flip of a tensor",
        Cells("gpu/slice"),
        Cells("gpu/crop"),
        Cells("gpu/strided", "forward$"),
        Cells("cpu/slices", "forward"),
    ),
    Job(
        "The backward pass of that",
        Cells("gpu/strided", "backward$"),
        Cells("cpu/slices", "backward"),
    ),
    Job("Summing float64", Cells("gpu/sum"), Cells("cpu/routines", "sum", "sum float64")),
    Job(
        "`sum`, `max` and `argmin`, across dtypes and shapes",
        Cells("gpu/sweep-reductions"),
        Cells("cpu/routines", "sum|max|argmin"),
    ),
    Job(
        "Choosing by conditions (`piecewise`)",
        Cells("gpu/piecewise"),
        Cells("cpu/routines", "piecewise"),
    ),
    Job(
        "A polynomial of degree 8 (`polyval`)",
        Cells("gpu/polyval"),
        Cells("cpu/routines", "polyval"),
    ),
    Job("Sorting complex numbers", Cells("gpu/sort"), Cells("cpu/routines", "sort.*complex128")),
    Job("Trimming zeros from both ends", Cells("gpu/trim"), Cells("cpu/routines", "trim_zeros")),
]

XARRAY = [
    Job("Regridding an ocean with xarray, linear", Cells("cpu/ocean", "regrid"), headline="xarray"),
    Job("The same, nearest", Cells("cpu/ocean", "nearest, to")),
    Job("Moving it to 50 new depths", Cells("cpu/ocean", "to 50 depths")),
    Job("Sampling it along a track", Cells("cpu/ocean", "track")),
    Job("Sampling it at scattered points", Cells("cpu/ocean", ".*scattered")),
    Job("Conservative regridding of an atmosphere", Cells("regrid", "means")),
    Job("The same, with `skipna`", Cells("regrid", "skipna")),
    Job("A call with a Dask array as an argument", Cells("cpu/growth", "a Dask argument")),
    Job("Targets in no order, on 300 Dask chunks instead of 30", Cells("cpu/growth", "interp on")),
]

COMPILED = [
    Job("A linear table on 2 or 3 uneven axes, under `jax.jit`", Cells("jax", "a call")),
    Job("Its gradients in the values and the points", Cells("jax", "both")),
    Job("Twelve native calls under `jax.jit`", Cells("compiled", "jax")),
    Job("The same under `torch.compile`", Cells("compiled", "torch")),
]

LOOPS = [
    Job(
        "Linear and cubic tables in Numba, on 1 to 4 axes", Cells("loops", cell=".*(linear|cubic)")
    ),
    Job("A quartic table in Numba", Cells("loops", cell=".*quartic")),
    Job("A C++ cursor along a path through an uneven cubic", Cells("cpu/hint")),
]

THREADS = [
    Job(f"A 3-d cubic spline at 3·10^6 points, on {n} threads", Cells("cpu/threads", f"{n} "))
    for n in (2, 4, 8, 16)
]

SUBJECTS = {
    "tables": TABLES,
    "real tables": REAL_TABLES,
    "polynomials": POLYNOMIALS,
    "fits": FITS,
    "resizes": RESIZES,
    "warps": WARPS,
    "routines": ROUTINES,
    "xarray": XARRAY,
    "compiled": COMPILED,
    "loops": LOOPS,
    "threads": THREADS,
}
JOBS = [job for jobs in SUBJECTS.values() for job in jobs]
HEADLINES = [job for job in JOBS if job.headline]
