#pragma once

#include <nanobind/nanobind.h>

namespace knotwork::python {

namespace nb = nanobind;

void bind_owned_array(nb::module_& module);
void bind_one_shot(nb::module_& module);
void bind_bspline(nb::module_& module);
void bind_files(nb::module_& module);
void bind_fits(nb::module_& module);
void bind_options(nb::module_& module);
void bind_interp_along(nb::module_& module);
void bind_interpolator(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_point_reader(nb::module_& module);
void bind_ppoly(nb::module_& module);
void bind_regrid(nb::module_& module);
void bind_resize(nb::module_& module);
void bind_routines(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_slicing(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_xla(nb::module_& module);
void bind_linear_maps(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_warp(nb::module_& module);

}  // namespace knotwork::python
