#pragma once

#include "core/loop_nest.h"
#include "core/numbers.h"

namespace knotwork {

/// A strided copy between real arrays on one device. Equal dtypes are moved bit for bit; otherwise
/// the destination is floating. A null source stands for zeros.
struct CopyProblem {
  const void* source;
  void* destination;
  DType source_dtype;
  DType destination_dtype;
  LoopNest<2> loops;

  /// Copies `count` elements along the innermost loop, from flat index `first` on.
  KNOTWORK_INLINE void copy_run(std::int64_t first, std::int64_t count) const {
    const auto start = loops.offsets(first);
    const auto step = loops.strides[0];
    const auto run = [&]<typename From, typename To>(Type<From>, Type<To>, auto convert) {
      const From* from = static_cast<const From*>(source) + start.of[0];
      To* to = static_cast<To*>(destination) + start.of[1];
      for (std::int64_t i = 0; i < count; ++i) to[i * step.of[1]] = convert(from + i * step.of[0]);
    };
    if (source_dtype.kind == destination_dtype.kind &&
        source_dtype.bytes == destination_dtype.bytes) {
      visit_unsigned(source_dtype.bytes, [&]<typename Word>(Type<Word> word) {
        run(word, word, [](const Word* from) { return from ? *from : Word(0); });
      });
    } else {
      visit_real(source_dtype, [&]<typename From>(Type<From> from_type) {
        visit_floating(destination_dtype, [&]<typename To>(Type<To> to_type) {
          run(from_type, to_type, [](const From* from) { return To(static_cast<double>(*from)); });
        });
      });
    }
  }
};

}  // namespace knotwork
