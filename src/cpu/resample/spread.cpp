// The "spread" resample kernel. No output has more than one tap, as in the adjoint of a shrink
// whose footprints do not overlap. So a band of rows is cleared, and then each tap writes its own
// pixel.
#include <bit>
#include <vector>

#include "core/dispatch.h"
#include "core/resample/element.h"
#include "cpu/resample/resample.h"
#include "cpu/threads.h"
#include "cpu/vectorized.h"

namespace knotwork::cpu {

namespace {

/// The taps of some adjacent rows, which serve every plane.
template <typename Real>
class SpreadBand {
 public:
  explicit SpreadBand(const ResampleProblem& problem) : problem_(problem) {
    across_.list(problem.columns, 0, problem.columns.outputs, problem.channels, problem.channels);
  }

  void list(std::int64_t top, std::int64_t bottom) {
    const std::int64_t pitch = problem_.columns.outputs * problem_.channels;
    down_.list(problem_.rows, top, bottom, problem_.rows.input_stride, pitch);
    size_ = (bottom - top) * pitch;
    is_full_ = std::ssize(down_) * std::ssize(across_) * problem_.channels == size_;
    shares_.clear();
    if (is_full_ && problem_.rows.inputs * problem_.columns.inputs * problem_.channels == 1) {
      for (const Tap& row : down_) {
        for (const Tap& column : across_) shares_.push_back(row.weight * column.weight);
      }
    }
  }

  /// Calls `for_each_plane(make)`, which calls `make(input, output)`.
  template <typename Planes>
  void make(Planes for_each_plane) const {
    const std::int64_t count = shares_.empty() ? problem_.channels : size_;
    const auto width = int(std::bit_floor(std::min<std::uint64_t>(count, 8)));
    dispatch_int<1, 2, 4, 8>(width, [&]<int Width>(Int<Width>) {
      vectorized([&] {
        if (shares_.empty()) {
          for_each_plane(
              [&](const Real* input, Real* output) { write_taps<Width>(input, output); });
        } else {
          for_each_plane([&, shares = shares_.data()](const Real* input, Real* output) {
            scale<Width>(shares, count, *input, output);
          });
        }
      });
    });
  }

 private:
  struct Tap {
    int source, target;
    Real weight;
  };
  struct Taps : std::vector<Tap> {
    void list(const ResampleAxis& axis, std::int64_t begin, std::int64_t end,
              std::int64_t source_stride, std::int64_t target_stride) {
      const SparseTaps<Real> taps(axis);
      const int first = taps.starts[begin], count = taps.starts[end] - first;
      // An output with no tap writes to the next tap's entry, which that tap's own output then
      // overwrites. So there is no branch.
      this->resize(count + 1);
      Tap* const listed = this->data();
      for (std::int64_t j = begin; j < end; ++j)
        listed[taps.starts[j] - first].target = int((j - begin) * target_stride);
      this->pop_back();
      for (int k = 0; k < count; ++k) {
        listed[k].source = int(taps.indices[first + k] * source_stride);
        listed[k].weight = taps.weights[first + k];
      }
    }
  };

  template <int Width>
  void write_taps(const Real* input, Real* output) const {
    const std::int64_t channels = problem_.channels;
    if (!is_full_) std::fill_n(output, size_, Real{0});
    for (const Tap row : down_) {
      const Real* const from = input + row.source;
      Real* const to = output + row.target;
#pragma GCC unroll 2
      for (const Tap column : across_)
        scale<Width>(from + column.source, channels, row.weight * column.weight,
                     to + column.target);
    }
  }

  /// Moves `Width` elements at a time, the last of which may overlap. Unless that is 8, two moves
  /// are enough.
  template <int Width>
  static void scale(const Real* __restrict from, std::int64_t count, Real factor,
                    Real* __restrict to) {
    const auto move = [&](std::int64_t first) {
#pragma omp simd
      for (int k = 0; k < Width; ++k) to[first + k] = factor * from[first + k];
    };
    move(0);
    for (std::int64_t first = Width; Width == 8 && first + Width < count; first += Width)
      move(first);
    if (Width > 1 && count > Width) move(count - Width);
  }

  const ResampleProblem& problem_;
  Taps across_, down_;
  std::int64_t size_ = 0;
  bool is_full_ = false;
  /// The weights of the whole band, if a plane of the input is one number.
  std::vector<Real> shares_;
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
        band.make([&](auto make) {
          const auto* const input = static_cast<const Real*>(problem.input);
          auto* const output = static_cast<Real*>(problem.output) + top * rows.output_stride;
          const auto step = problem.planes.strides[0];
          const auto make_run = [&](std::int64_t plane, int run) {
            auto [from, to] = problem.planes.offsets(plane).of;
            for (; run > 0; --run, from += step.of[0], to += step.of[1])
              make(input + from, output + to);
          };
          for_each_run(first_plane, first_plane + count, problem.planes.extents[0], INT32_MAX,
                       make_run);
        });
      });
    };
    parallel_for(ceil_div(rows.outputs, height) * planes, grain_for(double(height * pitch) / 4),
                 make_bands);
  });
}

}  // namespace knotwork::cpu
