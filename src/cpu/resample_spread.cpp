// No output has more than one tap, as in the adjoint of a shrink whose footprints do not overlap.
// So a band of rows is cleared, and then each tap writes its own pixel.
#include <vector>

#include "core/dispatch.h"
#include "core/resample_element.h"
#include "cpu/resample.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// The taps of some adjacent rows, which serve every plane.
template <typename Real>
class SpreadBand {
 public:
  explicit SpreadBand(const ResampleProblem& problem) : problem_(problem) {
    const SparseTaps<Real> columns(problem.columns);
    for (int x = 0; x < problem.columns.outputs; ++x) {
      columns.for_each(x, [&](std::int64_t column, Real weight) {
        across_.add(int(column * problem.channels), int(x * problem.channels), weight);
      });
    }
  }

  void list(std::int64_t top, std::int64_t bottom) {
    const std::int64_t pitch = problem_.columns.outputs * problem_.channels;
    const SparseTaps<Real> rows(problem_.rows);
    taps_.clear();
    for (std::int64_t y = top; y < bottom; ++y) {
      rows.for_each(y, [&](std::int64_t row, Real weight) {
        taps_.add_moved(across_, int(row * problem_.rows.input_stride), int((y - top) * pitch),
                        weight);
      });
    }
    size_ = (bottom - top) * pitch;
  }

  void make(const Real* input, Real* __restrict output) const {
    const std::int64_t count = std::ssize(taps_.weights), channels = problem_.channels;
    const int *const sources = taps_.sources.data(), *const targets = taps_.targets.data();
    const Real* const weights = taps_.weights.data();
    const bool is_full = count * channels == size_;
    if (!is_full) std::fill_n(output, size_, Real{0});
    if (channels > 1) {
      for (std::int64_t k = 0; k < count; ++k)
        scale(input + sources[k], channels, weights[k], output + targets[k]);
    } else if (is_full && problem_.rows.inputs * problem_.columns.inputs == 1) {
      scale(weights, count, *input, output);
    } else {
#pragma GCC unroll 4
      for (std::int64_t k = 0; k < count; ++k) output[targets[k]] = weights[k] * input[sources[k]];
    }
  }

 private:
  struct Taps {
    std::vector<int> sources, targets;
    std::vector<Real> weights;

    void clear() { sources.clear(), targets.clear(), weights.clear(); }
    void add(int source, int target, Real weight) {
      sources.push_back(source), targets.push_back(target), weights.push_back(weight);
    }
    void add_moved(const Taps& taps, int source, int target, Real weight) {
      for (std::size_t k = 0; k < taps.weights.size(); ++k)
        add(source + taps.sources[k], target + taps.targets[k], weight * taps.weights[k]);
    }
  };

  static void scale(const Real* from, std::int64_t count, Real factor, Real* __restrict to) {
    for (std::int64_t k = 0; k < count; ++k) to[k] = factor * from[k];
  }

  const ResampleProblem& problem_;
  Taps across_, taps_;
  std::int64_t size_ = 0;
};

}  // namespace

void resample_spread(const ResampleProblem& problem) {
  constexpr std::int64_t kBandElements = 1 << 12;
  const ResampleAxis& rows = problem.rows;
  const std::int64_t pitch = problem.columns.outputs * problem.channels;
  const std::int64_t planes = problem.planes.size;
  const std::int64_t height =
      rows.output_stride == pitch ? std::min(ceil_div(kBandElements, pitch), rows.outputs) : 1;
  dispatch_float(problem.output_dtype, [&]<typename Real>(Type<Real>) {
    const auto make_bands = [&](std::int64_t begin, std::int64_t end) {
      SpreadBand<Real> band(problem);
      for_each_run(begin, end, planes, INT32_MAX, [&](std::int64_t first, int count) {
        const std::int64_t top = first / planes * height, first_plane = first % planes;
        band.list(top, std::min(top + height, rows.outputs));
        vectorized([&] {
          for (std::int64_t plane = first_plane; plane < first_plane + count; ++plane) {
            const auto [from, to] = problem.planes.offsets(plane).of;
            band.make(static_cast<const Real*>(problem.input) + from,
                      static_cast<Real*>(problem.output) + to + top * rows.output_stride);
          }
        });
      });
    };
    parallel_for(ceil_div(rows.outputs, height) * planes, grain_for(double(height * pitch) / 4),
                 make_bands);
  });
}

}  // namespace knotwork::cpu
