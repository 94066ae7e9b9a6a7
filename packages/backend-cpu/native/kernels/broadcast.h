// The register microkernel: a few rows of a, each element broadcast, times a few vectors of b. See Call.
#pragma once

#include <utility>

#include "epilogue.h"

namespace warpweft {
namespace {

// A PackRhs that puts kKr consecutive k of a column side by side.
template <int kKr, int kNr>
void packGroups(Plane b, std::byte* panel, Index depth, Index columns, Index width, const KernelSet& moves) {
  const Index groups = ceilDiv(depth, kKr);
  if (b.columnStride != 1) {
    return moves.movesOfWidth[width * kKr]({b.data, 1, b.columnStride / kKr}, {panel, kNr}, groups, columns);
  }
  const auto interleave = [&](auto* target) {
    for (Index group = 0; group < groups; ++group, target += kNr * kKr) {
      const auto* source = rowOf<std::remove_pointer_t<decltype(target)>>(b, group * kKr);
      const auto weave = [&](Index first, Index count) {
        WW_INDEPENDENT
        for (Index j = first; j < first + count; ++j) {
          for (int i = 0; i < kKr; ++i) target[j * kKr + i] = source[i * b.rowStride + j];
        }
      };
      // In runs that the compiler can see fill a vector, which nr bytes need not.
      Index j = 0;
      for (; j + 16 <= columns; j += 16) weave(j, 16);
      weave(j, columns - j);
    }
  };
  if constexpr (kKr == 2) {
    if (width == 2) return interleave(reinterpret_cast<std::uint16_t*>(panel));
  }
  interleave(reinterpret_cast<std::uint8_t*>(panel));
}

// `kPanelVectors` vectors make a micro-panel of b, and `kMaxRows` rows of that many fill the registers.
template <class Arithmetic, class Rhs, Form kForm, int kMaxRows, int kPanelVectors>
struct BroadcastKernel {
  using Lane = typename Arithmetic::Lane;
  using S = Simd<Lane>;
  using Vec = typename S::Vec;
  static constexpr int kPanelLanes = kPanelVectors * S::kLanes;
  // Two k at a time take fewer instructions, which counts on an x86 core that runs another thread too. With more of
  // them, with other arithmetic or on Arm, GCC spills sums.
  static constexpr bool kTakesPairs = std::is_floating_point_v<typename Arithmetic::Sum> && sizeof(Vec) >= 32;
  static constexpr bool kFinishes = std::is_same_v<typename Arithmetic::Sum, float> && std::is_same_v<Rhs, float>;
  // Where packing offsets a, one more row sums what that adds.
  static constexpr bool kOffsetsLhs = Arithmetic::kLhsZero != 0;
  // A tile of so few steps is over before the next one's sums could arrive, so it fetches those of the rows below.
  static constexpr Index kShallowDepth = 32;

  // Where a tile starts.
  struct Cursor {
    const std::byte* b;
    Lane* c;
    std::uintptr_t ahead;
  };

  template <int kRows, int kVectors, bool kRagged>
  struct Tile {
    static constexpr int kSumRows = kRows + (kOffsetsLhs ? 1 : 0);
    static constexpr int kPanels = (kVectors + kPanelVectors - 1) / kPanelVectors;

    Vec sums[kSumRows][kVectors];
    int lastPart;
    int lastLanes;  // of the last vector, if ragged

    template <class Stored>
    WW_INLINE Vec load(const Stored* source, int vector) const {
      return kRagged && vector == kVectors - 1 ? loadFirst<S>(source, lastLanes) : S::load(source);
    }

    WW_INLINE void start(const Lane* c, Index pitch, bool resume) {
      WW_UNROLL(9)
      for (int i = 0; i < kSumRows; ++i) {
        WW_UNROLL(12)
        for (int v = 0; v < kVectors; ++v) sums[i][v] = S::zero();
      }
      if (!resume) return;
      WW_UNROLL(8)
      for (int i = 0; i < kRows; ++i, c += pitch) {
        WW_UNROLL(12)
        for (int v = 0; v < kVectors; ++v) sums[i][v] = load(c + v * S::kLanes, v);
      }
    }

    // One k: the outer product of a column of a and a row of b.
    WW_INLINE void step(const std::byte* const (&a)[kRows], Index aOffset, const std::byte* b, Index bPanel) {
      Vec row[kVectors];
      WW_UNROLL(12)
      for (int v = 0; v < kVectors; ++v) {
        row[v] = load(reinterpret_cast<const Rhs*>(b + v / kPanelVectors * bPanel) + v % kPanelVectors * S::kLanes, v);
      }
      // GCC spills sums if it unrolls the two parts, so their count is one that it cannot see.
      for (int part = 0;; ++part) {
        WW_UNROLL(9)
        for (int i = 0; i < kSumRows; ++i) {
          auto element = static_cast<Lane>(Arithmetic::kLhsZero);
          if (i < kRows) std::memcpy(&element, a[i] + aOffset + part * sizeof(Lane), sizeof(Lane));
          const Vec factor = S::splat(element);
          WW_UNROLL(12)
          for (int v = 0; v < kVectors; ++v) sums[i][v] = Arithmetic::madd(factor, row[v], sums[i][v]);
        }
        if (Arithmetic::kParts == 1 || part == lastPart) return;
        if constexpr (Arithmetic::kParts == 2) {
          WW_UNROLL(12)
          for (int v = 0; v < kVectors; ++v) row[v] = S::timesI(row[v]);
        }
      }
    }

    WW_INLINE void add(const Lane* c, Index pitch) {
      WW_UNROLL(8)
      for (int i = 0; i < kRows; ++i, c += pitch) {
        WW_UNROLL(12)
        for (int v = 0; v < kVectors; ++v) sums[i][v] = S::add(sums[i][v], load(c + v * S::kLanes, v));
      }
    }

    WW_INLINE void store(Lane* c, Index pitch) {
      WW_UNROLL(8)
      for (int i = 0; i < kRows; ++i, c += pitch) {
        WW_UNROLL(12)
        for (int v = 0; v < kVectors; ++v) {
          if constexpr (kOffsetsLhs) sums[i][v] = S::sub(sums[i][v], sums[kRows][v]);
          if (kRagged && v == kVectors - 1 && lastLanes < S::kLanes) {
            storeFirst<S>(c + v * S::kLanes, sums[i][v], lastLanes);
          } else {
            S::store(c + v * S::kLanes, sums[i][v]);
          }
        }
      }
    }

    // Computes `count` tiles side by side, and moves the cursor past them.
    static WW_NOINLINE void multiply(const Call& call, Cursor& cursor, Index count, int lastLanes) {
      const Index depth = call.depth, bPitch = call.bPitch;
      // Knowing the pitch, GCC would work out the address of every sum in advance, and keep them all on the stack.
      const volatile Index cPitch = call.cPitch / Index{sizeof(Lane)};
      const Index bPanel = kForm == Form::shifted ? kPanelLanes * Index{sizeof(Rhs)} : call.bPanel;
      const Index aheadStep = call.ahead.step, aheadPanel = call.ahead.panelStep;
      // Two steps can share a prefetch if they would mostly ask for the same line.
      [[maybe_unused]] const Index pairedDepth = 2 * aheadStep <= kCacheLineBytes ? depth - depth % 2 : 0;
      [[maybe_unused]] const volatile int lastPart = Arithmetic::kParts - 1;
      const std::byte* a[kRows];
      for (int i = 0; i < kRows; ++i) {
        a[i] = call.a + i * call.aPitch;
        if constexpr (kForm == Form::indirect) a[i] = *reinterpret_cast<const std::byte* const*>(a[i]);
      }
      const auto at = [offsets = call.aOffsets](Index k) {
        return kForm == Form::indirect ? offsets[k] : k * Index{Arithmetic::kParts * sizeof(Lane)};
      };

      for (; count > 0; --count, cursor.b += kPanels * bPanel, cursor.c += kVectors * S::kLanes) {
        Tile tile;
        tile.lastLanes = lastLanes;
        if constexpr (Arithmetic::kParts > 1) tile.lastPart = lastPart;
        tile.start(cursor.c, cPitch, call.update == Update::resume);
        const std::byte* b = cursor.b;
        if constexpr (kForm == Form::shifted) {
          for (Index k = 0; k < depth; ++k) tile.step(a, at(k), b + call.bOffsets[k], bPanel);
        } else {
          if (depth <= kShallowDepth) {
            prefetchSums(addressOf(cursor.c, kRows * call.cPitch), call.cPitch);
          } else if (!kRagged && call.columns > kPanelLanes) {
            prefetchSums(addressOf(cursor.c, kVectors * sizeof(Vec)), call.cPitch);
          }
          std::uintptr_t ahead = cursor.ahead;
          Index k = 0;
          if constexpr (kTakesPairs && kRows == kMaxRows && !kRagged) {
            for (; k < pairedDepth; k += 2, b += 2 * bPitch, ahead += 2 * aheadStep) {
              prefetch<CacheLevel::second>(ahead);
              tile.step(a, at(k), b, bPanel);
              tile.step(a, at(k + 1), b + bPitch, bPanel);
            }
          }
          for (; k < depth; ++k, b += bPitch, ahead += aheadStep) {
            for (int panel = 0; panel < (kRagged ? 0 : kPanels); ++panel)
              prefetch<CacheLevel::second>(ahead + panel * aheadPanel);
            tile.step(a, at(k), b, bPanel);
          }
          cursor.ahead += kPanels * aheadPanel;
        }
        if constexpr (std::is_floating_point_v<Lane>) {
          if (call.update == Update::add) tile.add(cursor.c, cPitch);
        }
        Plane target{reinterpret_cast<std::byte*>(cursor.c), cPitch};
        if constexpr (kFinishes) {
          const Index column = call.column + (cursor.c - reinterpret_cast<Lane*>(call.c));
          if (call.epilogue) target = applyEpilogue<kRagged>(tile.sums, *call.epilogue, call.row, column, lastLanes);
        }
        tile.store(rowOf<Lane>(target, 0), target.rowStride);
      }
    }

    static WW_INLINE void prefetchSums(std::uintptr_t tile, Index pitchBytes) {
      WW_UNROLL(8)
      for (int i = 0; i < kRows; ++i, tile += pitchBytes) {
        for (Index byte = kVectors * sizeof(Vec) - 1; byte >= 0; byte -= kCacheLineBytes)
          prefetch<CacheLevel::first>(tile + byte);
      }
    }
  };

  // The last, partial panel.
  template <int kRows, int kVectors = kPanelVectors>
  static WW_INLINE void multiplyRest(const Call& call, Cursor& cursor, int lanes) {
    if constexpr (kVectors > 1) {
      if (lanes <= (kVectors - 1) * S::kLanes) return multiplyRest<kRows, kVectors - 1>(call, cursor, lanes);
    }
    Tile<kRows, kVectors, true>::multiply(call, cursor, 1, lanes - (kVectors - 1) * S::kLanes);
  }

  template <int kRows>
  static void multiply(const Call& call) {
    // Few rows take several panels at once, to have enough independent sums to hide the multiply-add's latency.
    constexpr int kWidth = kRows * kPanelVectors >= 8 ? 1 : (kRows == 1 ? 8 : 4) / kPanelVectors;
    const Index lanes = call.columns * Arithmetic::kParts;
    Index panels = lanes / kPanelLanes;
    Cursor cursor{call.b, reinterpret_cast<Lane*>(call.c), call.ahead.address};
    if constexpr (kWidth > 1 && kRows < kMaxRows) {
      if (panels >= kWidth) Tile<kRows, kWidth * kPanelVectors, false>::multiply(call, cursor, panels / kWidth, 0);
      panels %= kWidth;
    }
    if (panels > 0) Tile<kRows, kPanelVectors, false>::multiply(call, cursor, panels, 0);
    if (lanes % kPanelLanes > 0) multiplyRest<kRows>(call, cursor, static_cast<int>(lanes % kPanelLanes));
  }

  template <int... kRowsLessOne>
  static Microkernel describe(const char* arithmetic, const char* isa, std::integer_sequence<int, kRowsLessOne...>) {
    constexpr int kNr = kPanelLanes / Arithmetic::kParts;
    Microkernel kernel = microkernel<Arithmetic, Rhs>(arithmetic, isa, kForm, kNr, &multiply<kRowsLessOne + 1>...);
    kernel.finishes = kFinishes;
    if constexpr (Arithmetic::kKr > 1) kernel.packRhs = &packGroups<Arithmetic::kKr, kNr>;
    return kernel;
  }
};

template <class Arithmetic, int kRows, int kVectors, Form kForm = Form::broadcast,
          class Rhs = typename Arithmetic::Lane>
Microkernel broadcastKernel(const char* arithmetic, const char* isa) {
  return BroadcastKernel<Arithmetic, Rhs, kForm, kRows, kVectors>::describe(arithmetic, isa,
                                                                            std::make_integer_sequence<int, kRows>{});
}

}  // namespace
}  // namespace warpweft
