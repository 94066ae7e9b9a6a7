// The maximum or the mean of windows that all have the same taps. See Pooling.
#pragma once

#include <limits>

#include "../simd/simd.h"

namespace warpweft {
namespace {

template <class Stored, class T, bool kIsMax>
struct Pooler {
  using S = Simd<T>;
  using Vec = typename S::Vec;
  static constexpr int kLanes = S::kLanes;
  // Independent chains, which hide each other's latency and share the loops over the taps.
  static constexpr int kChains = 4;
  static constexpr T kIdentity = kIsMax ? -std::numeric_limits<T>::infinity() : 0;

  static WW_INLINE Vec join(Vec a, Vec b) { return kIsMax ? S::maximum(a, b) : S::add(a, b); }
  static WW_INLINE Vec loadOne(const Stored* cell) { return S::splat(convert<T>(*cell)); }

  static WW_INLINE Vec finish(Vec total, double divisor) {
    return kIsMax ? total : S::div(total, S::splat(static_cast<T>(divisor)));
  }

  static WW_INLINE T firstLane(Vec vector) {
    T lanes[kLanes];
    S::store(lanes, vector);
    return lanes[0];
  }

  template <int kDistance = kLanes / 2>
  static WW_INLINE Vec joinLanes(Vec vector) {
    if constexpr (kDistance == 0) {
      return vector;
    } else {
      return joinLanes<kDistance / 2>(join(vector, S::template exchange<kDistance>(vector)));
    }
  }

  // How many windows a vector holds.
  enum class Fill { whole, partial, one };

  // Vectors run along the columns. The last of a row overlaps the one before it, and spare chains repeat the last.
  template <Fill kFill>
  static void acrossWindows(const Pooling& call) {
    const auto [from, to, rows, columns, taps, divisor] = call;
    const Index count = kFill == Fill::whole ? kLanes : kFill == Fill::one ? 1 : columns;
    for (Index i = 0, j = 0; i < rows;) {
      const Stored* sources[kChains];
      T* targets[kChains];
      Vec totals[kChains];
      WW_UNROLL(4)
      for (int c = 0; c < kChains; ++c) {
        const Index row = i < rows ? i : rows - 1, column = j + count < columns ? j : columns - count;
        sources[c] = rowOf<Stored>(from, row) + column * from.columnStride;
        targets[c] = rowOf<T>(to, row) + column;
        totals[c] = S::splat(kIdentity);
        if ((j += count) >= columns) j = 0, ++i;
      }
      for (Index z = 0; z < taps[0].count; ++z) {
        for (Index y = 0; y < taps[1].count; ++y) {
          Index tap = z * taps[0].stride + y * taps[1].stride;
          for (Index x = taps[2].count; x > 0; --x, tap += taps[2].stride) {
            WW_UNROLL(4)
            for (int c = 0; c < kChains; ++c) {
              if constexpr (kFill == Fill::whole) totals[c] = join(totals[c], S::load(sources[c] + tap));
              if constexpr (kFill == Fill::partial)
                totals[c] = join(totals[c], loadFirst<S>(sources[c] + tap, int(count)));
              if constexpr (kFill == Fill::one) totals[c] = join(totals[c], loadOne(sources[c] + tap));
            }
          }
        }
      }
      WW_UNROLL(4)
      for (int c = 0; c < kChains; ++c) {
        if constexpr (kFill == Fill::whole) S::store(targets[c], finish(totals[c], divisor));
        if constexpr (kFill == Fill::partial) storeFirst<S>(targets[c], finish(totals[c], divisor), int(count));
        if constexpr (kFill == Fill::one) *targets[c] = firstLane(finish(totals[c], divisor));
      }
    }
  }

  // Vectors run along the innermost taps, which are contiguous and fill at least one.
  static WW_INLINE Vec alongTaps(const Stored* window, const Taps (&taps)[3]) {
    const Index count = taps[2].count;
    Vec totals[kChains];
    for (int c = 0; c < kChains; ++c) totals[c] = S::splat(kIdentity);
    for (Index z = 0; z < taps[0].count; ++z) {
      for (Index y = 0; y < taps[1].count; ++y) {
        const Stored* line = window + z * taps[0].stride + y * taps[1].stride;
        Index x = 0;
        for (; x + kChains * kLanes <= count; x += kChains * kLanes) {
          WW_UNROLL(4)
          for (int c = 0; c < kChains; ++c) totals[c] = join(totals[c], S::load(line + x + c * kLanes));
        }
        for (; x + kLanes <= count; x += kLanes) totals[0] = join(totals[0], S::load(line + x));
        if (x == count) continue;
        totals[1] = join(totals[1], kIsMax ? S::load(line + count - kLanes) : loadFirst<S>(line + x, int(count - x)));
      }
    }
    return joinLanes(join(join(totals[0], totals[1]), join(totals[2], totals[3])));
  }

  static void pool(const Pooling& call) {
    const bool isDense = call.from.columnStride == 1 && call.columns > 1;
    if (isDense && call.columns >= kLanes) return acrossWindows<Fill::whole>(call);
    if (call.taps[2].stride == 1 && call.taps[2].count >= kLanes) {
      for (Index i = 0; i < call.rows; ++i) {
        for (Index j = 0; j < call.columns; ++j) {
          const Vec total = alongTaps(rowOf<Stored>(call.from, i) + j * call.from.columnStride, call.taps);
          rowOf<T>(call.to, i)[j] = firstLane(finish(total, call.divisor));
        }
      }
      return;
    }
    if constexpr (kHasMasks<S, Stored>) {
      if (isDense) return acrossWindows<Fill::partial>(call);
    }
    acrossWindows<Fill::one>(call);
  }
};

template <class T, class... Stored>
void addPoolsInto(KernelSet& set) {
  ((set.maxPools[kIndexOf<Stored>] = &Pooler<Stored, T, true>::pool), ...);
  ((set.avgPools[kIndexOf<Stored>] = &Pooler<Stored, T, false>::pool), ...);
}

void addPools(KernelSet& set) {
  addPoolsInto<float, float, Half, BFloat>(set);
  addPoolsInto<double, double>(set);
}

}  // namespace
}  // namespace warpweft
