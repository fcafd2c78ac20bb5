"""Enlarge and shrink a photograph with each filter, and show what the conventions do.

Saves resize_filters.png and resize_conventions.png. The photograph, of Grace Hopper, is a public
domain work of the US Navy that comes with Matplotlib.
"""

import numpy as np
from matplotlib import cbook
from matplotlib.figure import Figure
from matplotlib.image import imread

import knotwork as kw

METHODS = ["nearest", "box", "linear", "hamming", "cubic", "lanczos"]
EYE = [(178, 214), (206, 248)]
LIBRARIES = ["torch", "pillow", "opencv", "onnx", "jax"]


def filters(photo: np.ndarray) -> Figure:
    rows = {
        "an eye, enlarged": {"size": (360, 420), "window": EYE},
        "shrunk": {"size": (84, 72)},
        "shrunk, antialias=False": {"size": (84, 72), "antialias": False},
    }
    figure = Figure(figsize=(12, 7), layout="constrained")
    grid = figure.subplots(len(rows), len(METHODS), height_ratios=[3, 4, 4])
    for panels, (label, options) in zip(grid, rows.items(), strict=True):
        panels[0].set_ylabel(label)
        for panel, method in zip(panels, METHODS, strict=True):
            image = kw.resize(photo, axes=(0, 1), method=method, **options)
            panel.imshow(image, interpolation="nearest")
            panel.set(xticks=[], yticks=[])
    for panel, method in zip(grid[0], METHODS, strict=True):
        panel.set_title(method)
    return figure


def conventions() -> Figure:
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    aligns, edges, libraries = figure.subplots(1, 3)

    ramp, names = np.arange(5.0), ["centers", "corners", "asymmetric", "symmetric"]
    for name in names:
        # Resizing the coordinates shows where each output lies.
        places = kw.resize(ramp, scale=0.7, align=name, antialias=False)
        aligns.plot(places, [name] * len(places), "o")
    aligns.set(title="align: 5 samples at scale 0.7", xticks=ramp, xlim=(-0.5, 4.5))
    aligns.grid(axis="x")
    aligns.invert_yaxis()

    signal, x = np.array([1.0, 3, 2, 5]), np.linspace(-2.5, 5.5, 200)
    for edge in ["clamp", "constant", "mirror", "reflect", "wrap"]:
        curve = kw.resize(signal, len(x), window=(x[0], x[-1] + 1), align="corners", edge=edge)
        edges.plot(x, curve, label=edge)
    edges.plot(signal, "ko")
    edges.set(title="edge: linear, past both ends", ylim=(-0.3, 6.5))
    edges.legend(fontsize=8, ncols=3)

    for k, like in enumerate(LIBRARIES):
        weights = kw.resize_adjoint(np.eye(5)[1], 17, method="cubic", like=like)
        libraries.plot(weights, ".-", label=like, linewidth=5 - k, markersize=14 - 2 * k)
    libraries.set(title="like: one cubic output of 17 to 5", xticks=range(0, 17, 2))
    libraries.legend(fontsize=8)
    return figure


if __name__ == "__main__":
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        filters(imread(file)).savefig("resize_filters.png", dpi=80)
    conventions().savefig("resize_conventions.png", dpi=80)
    print("saved resize_filters.png and resize_conventions.png")
