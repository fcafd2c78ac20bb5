#include "steps/step.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "call.h"
#include "core/views.h"
#include "tensor.h"

namespace knotwork::python {

namespace {

using Kernel = void (*)(const Step&);

Kernel kernel_of(const Step& step) {
  constexpr std::pair<std::string_view, Kernel> kKernels[] = {
      {"sample", sample_step},
      {"sample_pieces", sample_pieces_step},
      {"jet", jet_step},
      {"integrate", integrate_step},
      {"solve", solve_step},
      {"smooth", smooth_step},
      {"fit", fit_step},
      {"continue_knots", continue_knots_step},
      {"plan", plan_step},
      {"along", along_step},
      {"locate_along", locate_along_step},
      {"regrid", regrid_step},
      {"resize", resize_step},
      {"warp", warp_step},
      {"warp_backward", warp_backward_step},
      {"spline_filter", spline_filter_step}};
  for (const auto& [name, kernel] : kKernels) {
    if (name == step.kernel) return kernel;
  }
  fail(step.call, "this version of knotwork has no step '", step.kernel, "'");
}

/// Each loop is over the first axis of every result, and of the operands whose bit is set.
void run_loops(Kernel kernel, const Step& step, Numbers loops) {
  if (loops.empty()) return kernel(step);
  Step item = step;
  for (std::int64_t index = 0; index < step.results[0].shape[0]; ++index) {
    for (std::size_t k = 0; k < step.operands.size(); ++k) {
      if (std::uint64_t(loops[0]) >> k & 1) item.operands[k] = select(step.operands[k], 0, index);
    }
    for (std::size_t k = 0; k < step.results.size(); ++k)
      item.results[k] = select(step.results[k], 0, index);
    run_loops(kernel, item, loops.subspan(1));
  }
}

/// A step without its arrays, for PyTorch's operator.
struct BoundStep {
  std::string kernel, name;
  std::map<std::string, std::vector<double>> attributes;

  void operator()(const nb::list& operands, const nb::list& results) const {
    std::vector<Operand> written;
    for (const nb::handle result : results)
      written.push_back(import_for_one_read(result, name.c_str(), "a new result"));
    Call call(name.c_str(), Placement::of(written.at(0), {}));
    Step step{kernel, name, {}, {}, {}, {}};
    for (const auto& [key, numbers] : attributes) step.attributes.add(key, numbers);
    for (std::size_t k = 0; k < written.size(); ++k)
      step.results.push_back(call.write(written[k], results[k]).view);
    for (const nb::handle operand : operands)
      step.operands.push_back(call.read(operand, "an array"));
    step.context = call.context();
    call.run([&] { run(step); });
  }
};

}  // namespace

Fill Attributes::fill() const {
  const Numbers parts = (*this)["fill"];
  if (parts.size() != 3) return 0;
  if (parts[2] == 0) return {parts[0], parts[1]};
  if (parts[0] < 0) return std::int64_t(parts[0]) + std::int64_t(parts[2]);
  // In halves, since the greatest integers round up to 2^64.
  return std::uint64_t(parts[0] / 2) * 2 + std::int64_t(parts[2]);
}

void run(const Step& step) { run_loops(kernel_of(step), step, step.attributes["loops"]); }

void bind_steps(nb::module_& module) {
  nb::class_<BoundStep>(module, "Step")
      .def(nb::init<std::string, std::string, decltype(BoundStep::attributes)>())
      .def("__call__", &BoundStep::operator());
}

}  // namespace knotwork::python
