#include "knotwork/plan.h"

#include <nanobind/stl/vector.h>

#include "grid.h"
#include "steps/step.h"

namespace knotwork::python {

using namespace nb::literals;

namespace {

constexpr const char* kPlan = "Plan";

struct BoundPlan {
  Plan plan;
  Placement placement;
  /// Set once compiled code may look the plan up.
  std::shared_ptr<const Plan> offered = nullptr;

  nb::object apply(nb::handle argument, nb::handle out) const {
    Call call(kPlan, placement);
    const ArrayView values = call.read(argument, "values");
    const Operand result =
        call.output(out, plan.result_shape(values.shape),
                    result_dtype_for(values.dtype, plan.result_dtype(values.dtype)));
    call.run(values.size() + result.view.size(),
             [&] { plan(values, result.view, call.context()); });
    return call.finish(result);
  }

  nb::object adjoint(nb::handle argument, bool deterministic) const {
    Call call(kPlan, placement);
    const ArrayView cotangent = call.read(argument, "the cotangent");
    const Operand result =
        call.allocate(plan.adjoint_shape(cotangent.shape),
                      result_dtype_for(cotangent.dtype, working_dtype(cotangent.dtype)));
    Context context = call.context();
    context.deterministic = deterministic;
    call.run([&] { plan.adjoint(cotangent, result.view, context); });
    return call.finish(result);
  }
};

BoundPlan make_plan(const nb::list& axes, nb::handle argument, const InterpolatorOptions& options,
                    nb::object kind, int device) {
  const ImportedGrid imported(axes, kPlan);
  const Placement placement{std::move(kind), to_device(device)};
  Call call(kPlan, placement);
  const Points points = call.read_points(argument);
  const Grid& grid = imported.read(call);
  return {call.run([&] { return Plan(grid, points, options, call.context()); }), placement};
}

}  // namespace

void bind_plan(nb::module_& module) {
  nb::class_<BoundPlan>(module, "Plan")
      .def_static("make", make_plan)
      .def_prop_ro("kind", [](const BoundPlan& self) { return self.placement.kind; })
      .def_prop_ro("device", [](const BoundPlan& self) { return to_index(self.placement.device); })
      .def("keep_kind", [](BoundPlan& self) { self.placement.keeps_kind = true; })
      .def("offer",
           [](BoundPlan& self, const std::vector<double>& key) {
             if (!self.offered) self.offered = std::make_shared<Plan>(self.plan);
             offer_plan(key, self.offered);
           })
      .def("apply", &BoundPlan::apply, "values"_a.none(), "out"_a.none())
      .def("adjoint", &BoundPlan::adjoint, "cotangent"_a.none(), "deterministic"_a);
}

}  // namespace knotwork::python
