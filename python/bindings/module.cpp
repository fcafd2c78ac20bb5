#include <filesystem>

#include "bindings.h"
#include "gil.h"
#include "knotwork/errors.h"

NB_MODULE(_core, module) {
  using namespace knotwork::python;
  // Borrowed arrays can outlive the interpreter while they wait for a GPU; that is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    if (!thrown) wait_for_exit();
    try {
      std::rethrow_exception(thrown);
    } catch (const knotwork::DTypeError& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    } catch (const knotwork::AxisError& error) {
      const nb::object type = nb::module_::import_("numpy.exceptions").attr("AxisError");
      PyErr_SetString(type.ptr(), error.what());
    } catch (const std::filesystem::filesystem_error& error) {
      errno = error.code().value();
      PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
    }
  });
  const nb::exception<knotwork::KernelRefusal> refusal(module, "KernelRefusal", PyExc_ValueError);
  ReleasedGil::main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  bind_owned_array(module);
  bind_options(module);
  bind_interp_along(module);
  bind_interpolator(module);
  bind_files(module);
  bind_point_reader(module);
  bind_plan(module);
  bind_ppoly(module);
  bind_bspline(module);
  bind_one_shot(module);
  bind_fits(module);
  bind_regrid(module);
  bind_resize(module);
  bind_routines(module);
  bind_runtime(module);
  bind_slicing(module);
  bind_linear_maps(module);
  bind_steps(module);
  bind_xla(module);
  bind_tensor(module);
  bind_warp(module);
}
