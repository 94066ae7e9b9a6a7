// The transforms of Winograd's minimal filtering (Lavin and Gray, "Fast Algorithms for Convolutional Neural
// Networks"), with vectors along the channels. A 2-D transform is the 1-D one down the columns and then along the rows.
#pragma once

#include "../simd/simd.h"

namespace warpweft {
namespace {

// F(kOutputs, 3) in one dimension: output(input(cells) ∘ weight(taps)).
template <class T, int kOutputs>
struct Filter;

// An axis that the kernel does not extend along.
template <class T>
struct Filter<T, 1> {
  using Vec = typename Simd<T>::Vec;
  static constexpr int kTaps = 1, kPoints = 1;

  static WW_INLINE void input(const Vec* d, Vec* v) { v[0] = d[0]; }
  static WW_INLINE void weight(const Vec* g, Vec* u) { u[0] = g[0]; }
  static WW_INLINE void output(const Vec* m, Vec* y) { y[0] = m[0]; }
};

// Interpolates at 0, ±1 and ∞.
template <class T>
struct Filter<T, 2> {
  using S = Simd<T>;
  using Vec = typename S::Vec;
  static constexpr int kTaps = 3, kPoints = 4;

  static WW_INLINE void input(const Vec* d, Vec* v) {
    v[0] = S::sub(d[0], d[2]);
    v[1] = S::add(d[1], d[2]);
    v[2] = S::sub(d[2], d[1]);
    v[3] = S::sub(d[3], d[1]);
  }
  static WW_INLINE void weight(const Vec* g, Vec* u) {
    const Vec even = S::add(g[0], g[2]);
    u[0] = g[0];
    u[1] = S::mul(S::add(even, g[1]), S::splat(0.5));
    u[2] = S::mul(S::sub(even, g[1]), S::splat(0.5));
    u[3] = g[2];
  }
  static WW_INLINE void output(const Vec* m, Vec* y) {
    y[0] = S::add(S::add(m[1], m[2]), m[0]);
    y[1] = S::add(S::sub(m[1], m[2]), m[3]);
  }
};

// Interpolates at 0, ±a, ±b and ∞. With 3/4 and 3/2 the error is 0.4 of what the usual 1 and 2 give, at no cost.
template <class T>
struct Filter<T, 4> {
  using S = Simd<T>;
  using Vec = typename S::Vec;
  static constexpr int kTaps = 3, kPoints = 6;
  static constexpr double a = 0.75, b = 1.5, aa = a * a, bb = b * b;

  static WW_INLINE Vec times(double factor, Vec x) { return S::mul(S::splat(static_cast<T>(factor)), x); }
  static WW_INLINE Vec madd(double factor, Vec x, Vec y) { return S::madd(S::splat(static_cast<T>(factor)), x, y); }

  static WW_INLINE void input(const Vec* d, Vec* v) {
    const Vec evenA = madd(-bb, d[2], d[4]), oddA = madd(-bb, d[1], d[3]);
    const Vec evenB = madd(-aa, d[2], d[4]), oddB = madd(-aa, d[1], d[3]);
    v[0] = madd(-aa, madd(-bb, d[0], d[2]), evenA);
    v[1] = madd(a, oddA, evenA);
    v[2] = madd(-a, oddA, evenA);
    v[3] = madd(b, oddB, evenB);
    v[4] = madd(-b, oddB, evenB);
    v[5] = madd(-aa, oddA, madd(-bb, d[3], d[5]));
  }
  static WW_INLINE void weight(const Vec* g, Vec* u) {
    constexpr double kScaleA = 1 / (2 * aa * (aa - bb)), kScaleB = 1 / (2 * bb * (bb - aa));
    const Vec evenA = madd(aa, g[2], g[0]), evenB = madd(bb, g[2], g[0]);
    u[0] = times(1 / (aa * bb), g[0]);
    u[1] = times(kScaleA, madd(a, g[1], evenA));
    u[2] = times(kScaleA, madd(-a, g[1], evenA));
    u[3] = times(kScaleB, madd(b, g[1], evenB));
    u[4] = times(kScaleB, madd(-b, g[1], evenB));
    u[5] = g[2];
  }
  static WW_INLINE void output(const Vec* m, Vec* y) {
    const Vec evenA = S::add(m[1], m[2]), oddA = S::sub(m[1], m[2]);
    const Vec evenB = S::add(m[3], m[4]), oddB = S::sub(m[3], m[4]);
    y[0] = S::add(S::add(evenA, evenB), m[0]);
    y[1] = madd(a, oddA, times(b, oddB));
    y[2] = madd(aa, evenA, times(bb, evenB));
    y[3] = madd(a * aa, oddA, madd(b * bb, oddB, m[5]));
  }
};

template <class T, int kHeight, int kWidth>
struct Winograd {
  using S = Simd<T>;
  using Vec = typename S::Vec;
  using Down = Filter<T, kHeight>;
  using Along = Filter<T, kWidth>;
  using Step = void (*)(const Vec*, Vec*);

  template <Step down, int kRowsIn, int kRowsOut, Step along, int kColumnsIn, int kColumnsOut>
  static void transform(Cells from, Cells to, Index channels) {
    for (Index channel = 0; channel < channels; channel += S::kLanes) {
      const T* source = reinterpret_cast<const T*>(from.data) + channel;
      T* target = reinterpret_cast<T*>(to.data) + channel;
      Vec halfway[kColumnsIn][kRowsOut];
      WW_UNROLL(1)
      for (int j = 0; j < kColumnsIn; ++j, source += from.columnStride) {
        Vec column[kRowsIn];
        for (int i = 0; i < kRowsIn; ++i) column[i] = S::load(source + i * from.rowStride);
        down(column, halfway[j]);
      }
      WW_UNROLL(1)
      for (int i = 0; i < kRowsOut; ++i, target += to.rowStride) {
        Vec row[kColumnsIn], result[kColumnsOut];
        for (int j = 0; j < kColumnsIn; ++j) row[j] = halfway[j][i];
        along(row, result);
        for (int j = 0; j < kColumnsOut; ++j) S::store(target + j * to.columnStride, result[j]);
      }
    }
  }

  template <int kRows, int kColumns>
  static void measure(Cells from, Index count, Index channels, std::uint32_t* peaks) {
    using Words = Simd<std::uint32_t>;
    constexpr int kWords = sizeof(T) / sizeof(std::uint32_t);
    const T* patch = reinterpret_cast<const T*>(from.data);
    for (Index i = 0; i < count; ++i, patch += kColumns * from.columnStride) {
      auto most = Words::zero();
      const auto raise = [&](Index channel, auto load) {
        WW_UNROLL(4)
        for (int cell = 0; cell < kRows * kColumns; ++cell) {
          const T* values = patch + cell / kColumns * from.rowStride + cell % kColumns * from.columnStride + channel;
          const auto words = load(reinterpret_cast<const std::uint32_t*>(values));
          most = Words::max(most, Words::add(words, words));
        }
      };
      Index channel = 0;
      for (; channel + S::kLanes <= channels; channel += S::kLanes)
        raise(channel, [](auto* at) { return Words::load(at); });
      const int rest = static_cast<int>(channels - channel) * kWords;
      if (rest > 0) raise(channel, [&](auto* at) { return loadFirst<Words>(at, rest); });
      std::uint32_t lanes[Words::kLanes], top = peaks[i];
      Words::store(lanes, most);
      WW_UNROLL(1)
      for (int lane = 0; lane < Words::kLanes; ++lane) {
        const std::uint32_t word = lanes[lane] & (lane % kWords == kWords - 1 ? ~0u : 0);
        top = word > top ? word : top;
      }
      peaks[i] = top;
    }
  }

  static WinogradKernel describe() {
    return {kDTypeOf<T>,
            kHeight,
            kWidth,
            &transform<Down::input, Down::kPoints, Down::kPoints, Along::input, Along::kPoints, Along::kPoints>,
            &transform<Down::weight, Down::kTaps, Down::kPoints, Along::weight, Along::kTaps, Along::kPoints>,
            &transform<Down::output, Down::kPoints, kHeight, Along::output, Along::kPoints, kWidth>,
            &measure < kHeight == 1 ? 1 : 2,
            2 >,
            &measure<1, 1>};
  }
};

[[maybe_unused]] void addWinograd(KernelSet& set) {
  const WinogradKernel variants[2][KernelSet::kWinogradTiles] = {
      {Winograd<float, 4, 4>::describe(), Winograd<float, 2, 2>::describe(), Winograd<float, 1, 4>::describe()},
      {Winograd<double, 4, 4>::describe(), Winograd<double, 2, 2>::describe(), Winograd<double, 1, 4>::describe()},
  };
  std::memcpy(set.winograd, variants, sizeof variants);
}

}  // namespace
}  // namespace warpweft
