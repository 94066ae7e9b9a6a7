// The microkernel for Arm's matrix instructions. Each multiplies two rows of a by two columns of b, over 8 bytes of k,
// into 2 × 2 sums. 3 × 8 vectors of those, three of a and one of b take 28 of the 32 registers. See Call.
#pragma once

#include "../simd/neon.h"
#include "panels.h"

namespace warpweft {
namespace {

template <class Arithmetic, Form kRhsForm>
struct MmlaKernel {
  using Lane = typename Arithmetic::Lane;
  using S = Simd<Lane>;
  using Vec = typename S::Vec;
  static constexpr Form kForm = kRhsForm;
  static constexpr int kNr = 16;
  static constexpr bool kFinishes = false;
  static constexpr Index kGroupBytes = 8;

  // `kVectors` are those of a row of c.
  template <int kPairs, int kVectors>
  struct Tile {
    Vec sums[kPairs][2 * kVectors];

    WW_INLINE void step(const std::uint8_t* const (&a)[2 * kPairs], Index k, const std::byte* b) {
      uint8x16_t rows[kPairs];
      WW_UNROLL(3)
      for (int i = 0; i < kPairs; ++i)
        rows[i] = vcombine_u8(vld1_u8(a[2 * i] + k * kGroupBytes), vld1_u8(a[2 * i + 1] + k * kGroupBytes));
      WW_UNROLL(8)
      for (int j = 0; j < 2 * kVectors; ++j) {
        const uint8x16_t columns = vld1q_u8(reinterpret_cast<const std::uint8_t*>(b) + 2 * j * kGroupBytes);
        WW_UNROLL(3)
        for (int i = 0; i < kPairs; ++i) sums[i][j] = Arithmetic::madd(rows[i], columns, sums[i][j]);
      }
    }

    // Sums that are resumed are added last too: they are integers, or may be reordered.
    WW_INLINE void store(const Call& call, int rows, Index column, int lastLanes) const {
      WW_UNROLL(6)
      for (int i = 0; i < 2 * kPairs; ++i) {
        if (i == rows) return;
        Lane* c = reinterpret_cast<Lane*>(call.c + i * call.cPitch) + column;
        WW_UNROLL(4)
        for (int v = 0; v < kVectors; ++v, c += S::kLanes) {
          const auto left = bitCast<uint64x2_t>(sums[i / 2][2 * v]),
                     right = bitCast<uint64x2_t>(sums[i / 2][2 * v + 1]);
          auto row = bitCast<Vec>(i % 2 == 0 ? vzip1q_u64(left, right) : vzip2q_u64(left, right));
          const bool isWhole = v < kVectors - 1 || lastLanes == S::kLanes;
          if (call.update != Update::overwrite) row = S::add(row, isWhole ? S::load(c) : loadFirst<S>(c, lastLanes));
          isWhole ? S::store(c, row) : storeFirst<S>(c, row, lastLanes);
        }
      }
    }

    // A last row that has no neighbour is taken twice.
    static WW_NOINLINE void multiply(const Call& call, int rows, Index panel, int lastLanes) {
      Tile tile;
      const std::uint8_t* a[2 * kPairs];
      WW_UNROLL(6)
      for (int i = 0; i < 2 * kPairs; ++i) {
        a[i] = reinterpret_cast<const std::uint8_t*>(call.a + (i < rows ? i : i - 1) * call.aPitch);
        WW_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) tile.sums[i / 2][2 * v + i % 2] = S::zero();
      }
      const std::byte* b = call.b + panel * (kForm == Form::shifted ? kNr * kGroupBytes : call.bPanel);
      std::uintptr_t ahead = call.ahead.address + panel * call.ahead.panelStep;
      for (Index k = 0; k < call.depth; ++k, ahead += call.ahead.step) {
        if constexpr (kForm == Form::broadcast) prefetch<CacheLevel::second>(ahead);
        tile.step(a, k, b + (kForm == Form::shifted ? call.bOffsets[k] : k * call.bPitch));
      }
      tile.store(call, rows, panel * kNr, lastLanes);
    }
  };

  template <int kRows>
  static void multiply(const Call& call) {
    constexpr int kPairs = (kRows + 1) / 2;
    constexpr decltype(&Tile<kPairs, 1>::multiply) kTiles[] = {&Tile<kPairs, 1>::multiply, &Tile<kPairs, 2>::multiply,
                                                               &Tile<kPairs, 3>::multiply, &Tile<kPairs, 4>::multiply};
    for (Index panel = 0; panel * kNr < call.columns; ++panel) {
      const auto last = static_cast<int>(Range{0, call.columns}.chunk(panel * kNr, kNr).size() - 1);
      kTiles[last / S::kLanes](call, kRows, panel, last % S::kLanes + 1);
    }
  }
};

}  // namespace
}  // namespace warpweft
