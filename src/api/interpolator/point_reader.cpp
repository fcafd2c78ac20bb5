#include "api/checks.h"
#include "api/interpolator/lent_table.h"
#include "core/fill.h"
#include "core/sample/point.h"
#include "cpu/point_jets.h"
#include "knotwork/jit.h"

namespace knotwork {

/// What has no view, or none that was compiled, goes to the portable kernel.
class PointSource : public cpu::PointTable {
 public:
  PointSource(Interpolator spline, DType result)
      : PointTable{{portable_jets<0>, portable_jets<1>, portable_jets<2>}, 0, {}},
        spline_(std::move(spline)),
        lent_(coefficients_of(spline_), result, {}),
        field_offsets_(lent_.fields.shape, lent_.fields.strides) {
    fields = lent_.fields.size();
    if (!lent_.obstacle().empty()) return;
    std::ranges::copy(lent_.bytes(), sampler);
    for (int derivatives = 0; derivatives < std::ssize(jets); ++derivatives) {
      if (const Jets tuned = cpu::point_jets(result, lent_.degrees, derivatives))
        jets[derivatives] = tuned;
    }
  }

  const LentTable& lent() const { return lent_; }

  static bool derivative(const PointTable* table, const double* point, const std::int64_t* orders,
                         void* out) {
    const auto& self = static_cast<const PointSource&>(*table);
    Orders nu;
    for (int a = 0; a < self.spline_.rank(); ++a)
      nu.push_back(int(std::clamp<std::int64_t>(orders[a], -1, INT_MAX)));
    try {
      coefficients_of(self.spline_).spec().check_derivative(nu);
    } catch (const std::exception&) {
      const double nowhere[kMaxGridRank] = {NAN};
      if (out) self.write(nowhere, Orders::filled(nu.size(), 0), out, 1);
      return false;
    }
    if (out) self.write(point, nu, out, 1);
    return true;
  }

  static bool refuses(const PointTable* table, const double* point) {
    const auto& self = static_cast<const PointSource&>(*table);
    for (const SplineAxis& axis : coefficients_of(self.spline_).spec().axes) {
      const double x = *point++;
      if (axis.refuses_outside() && (x < axis.reach().first || x > axis.reach().second))
        return true;
    }
    return false;
  }

 private:
  template <int Derivatives>
  static void portable_jets(const PointTable* table, const double* point, void* out) {
    const auto& self = static_cast<const PointSource&>(*table);
    const int rank = self.spline_.rank(), terms = detail::term_count(rank, Derivatives);
    for (int index = 0; index < terms; ++index) {
      const auto term = detail::Term::at(index, rank);
      Orders nu;
      for (int a = 0; a < rank; ++a) nu.push_back(term.order(a));
      self.write(point, nu, advance(out, self.lent_.dtype, index), terms);
    }
  }

  /// Writes each field's result, `spacing` results apart.
  void write(const double* point, const Orders& nu, void* out, int spacing) const;

  Interpolator spline_;
  LentTable lent_;
  LoopNest<1> field_offsets_;
};

void PointSource::write(const double* point, const Orders& nu, void* out, int spacing) const {
  const CoefficientTable& table = coefficients_of(spline_);
  const Fill& fill = table.spec().options.fill;
  const int reals = lent_.dtype.is_complex() ? 2 : 1;
  SampleProblem problem;
  table.grid->describe(problem, table.coefficients.strides, nu);
  problem.dtype = real_dtype(lent_.fields.dtype);
  if (!problem.dtype.is_inexact()) problem.fill_bits = fill_bits(fill, problem.dtype);
  for (SampleAxis& axis : std::span(problem.axes, problem.rank)) {
    axis.coordinates = {nullptr, 0, *point++, false};
    axis.cell_stride *= reals;
    axis.tap_stride *= reals;
  }
  double result = 0;  // or as many of its bytes as the coefficients have
  problem.coefficients = lent_.fields.data;
  problem.channel_stride = 1;
  problem.value = {&result, 0, 0, 0};
  problem.gradient = {};
  const DType out_dtype = real_dtype(lent_.dtype);
  dispatch_sampler(problem, [&]<typename Sampler>(Type<Sampler>) {
    Sampler at_point(problem, 0);
    for (std::int64_t field = 0; field < fields; ++field) {
      for (int part = 0; part < reals; ++part) {
        problem.fill = part == 0 ? fill.real() : fill.imag();
        problem.nan = part == 0 ? NAN : 0;
        at_point.write(field_offsets_.offsets(field).of[0] * reals + part);
        void* const place = advance(out, out_dtype, field * spacing * reals + part);
        if (lent_.table.is_widened) {
          *static_cast<float*>(place) = float(result);
        } else {
          std::memcpy(place, &result, out_dtype.bytes);
        }
      }
    }
  });
}

PointReader::PointReader(const Interpolator& spline, DType result) {
  check_device("PointReader", "the interpolator", spline.device(), Device::cpu());
  source_ = std::make_shared<PointSource>(spline, result);
}

const void* PointReader::address() const {
  return static_cast<const cpu::PointTable*>(source_.get());
}

std::vector<std::pair<std::string, const void*>> PointReader::entry_points() {
  return {{"knotwork_point_derivative", reinterpret_cast<const void*>(PointSource::derivative)},
          {"knotwork_point_is_refused", reinterpret_cast<const void*>(PointSource::refuses)}};
}

DType PointReader::dtype() const { return source_->lent().dtype; }
const Dims& PointReader::field_shape() const { return source_->lent().fields.shape; }
double PointReader::epoch(int axis) const { return source_->lent().axes.at(axis).epoch; }

}  // namespace knotwork
