// The register microkernel: a few rows of a, each element broadcast, times a few vectors of b. See Call.
#pragma once

#include "epilogue.h"
#include "panels.h"

namespace warpweft {
namespace {

// GCC would keep a copy of an integer sum for each type of vector that an x86 intrinsic takes it as, and spill.
template <class Vec>
WW_INLINE void disguise([[maybe_unused]] Vec& sum) {
#if defined(__x86_64__) && !defined(__clang__)
  if constexpr (sizeof(Vec) >= 32) __asm__("" : "+v"(sum));
#endif
}

// `kPanelVectors` vectors make a micro-panel of b, and `kMaxRows` rows of that many fill the registers.
template <class Arithmetic, class Rhs, Form kRhsForm, int kMaxRows, int kPanelVectors>
struct BroadcastKernel {
  using Lane = typename Arithmetic::Lane;
  using S = Simd<Lane>;
  using Vec = typename S::Vec;
  static constexpr Form kForm = kRhsForm;
  static constexpr int kPanelLanes = kPanelVectors * S::kLanes, kNr = kPanelLanes / Arithmetic::kParts;
  // Two k at a time take fewer instructions, which counts on an x86 core that runs another thread too. With more of
  // them, with other arithmetic or on Arm, GCC spills sums.
  static constexpr bool kTakesPairs = std::is_floating_point_v<typename Arithmetic::Sum> && sizeof(Vec) >= 32;
  static constexpr bool kFinishes = std::is_same_v<typename Arithmetic::Sum, float> && std::is_same_v<Rhs, float>;
  static constexpr bool kOffsetsRhs = Arithmetic::kRhsZero != 0;
  // A tile of so few steps is over before the next one's sums could arrive, so it fetches those of the rows below.
  static constexpr Index kShallowDepth = 32;

  // Where a tile starts. Unless b is volatile, GCC advances it and c as one vector, in a register that the sums need.
  struct Cursor {
    const std::byte* volatile b;
    Lane* c;
    const Lane* origins;  // what each row's sums start from, if packing offsets b
    std::uintptr_t ahead;
  };

  template <int kRows, int kVectors, bool kRagged>
  struct Tile {
    static constexpr int kPanels = (kVectors + kPanelVectors - 1) / kPanelVectors;
    // A step reads more than two lines of b, so two calls could not fetch the next block at one line a step.
    static constexpr bool kFetchesTwoLines = kPanels == 1 && kPanelLanes * sizeof(Rhs) > 2 * kCacheLineBytes;

    Vec sums[kRows][kVectors];
    int lastPart;
    int lastLanes;  // of the last vector, if ragged

    template <class Stored>
    WW_INLINE Vec load(const Stored* source, int vector) const {
      return kRagged && vector == kVectors - 1 ? loadFirst<S>(source, lastLanes) : S::load(source);
    }

    WW_INLINE void start(const Cursor& cursor, Index pitch, bool resume) {
      WW_UNROLL(8)
      for (int i = 0; i < kRows; ++i) {
        WW_UNROLL(12)
        for (int v = 0; v < kVectors; ++v) sums[i][v] = kOffsetsRhs ? S::splat(cursor.origins[i]) : S::zero();
      }
      if (!resume) return;
      const Lane* c = cursor.c;
      if constexpr (kOffsetsRhs) return add(c, pitch);
      WW_UNROLL(8)
      for (int i = 0; i < kRows; ++i, c += pitch) {
        WW_UNROLL(12)
        for (int v = 0; v < kVectors; ++v) sums[i][v] = load(c + v * S::kLanes, v);
      }
    }

    // One k: the outer product of a column of a and a row of b.
    WW_INLINE void step(const std::byte* const (&a)[kRows], Index aOffset, const std::byte* b, Index bPanel) {
      const auto factorOf = [&](int i, int part) {
        Lane element;
        std::memcpy(&element, a[i] + aOffset + part * sizeof(Lane), sizeof(Lane));
        return S::splat(element);
      };
      const auto vectorOf = [&](int v) {
        const Rhs* source =
            reinterpret_cast<const Rhs*>(b + v / kPanelVectors * bPanel) + v % kPanelVectors * S::kLanes;
        return Arithmetic::kKr > 1 ? S::load(source) : load(source, v);
      };
      // The shorter side stays in registers, and the other passes through one.
      if constexpr (kRows < kVectors && Arithmetic::kParts == 1) {
        Vec column[kRows];
        WW_UNROLL(3)
        for (int i = 0; i < kRows; ++i) column[i] = factorOf(i, 0);
        WW_UNROLL(12)
        for (int v = 0; v < kVectors; ++v) {
          const Vec passing = vectorOf(v);
          WW_UNROLL(3)
          for (int i = 0; i < kRows; ++i) sums[i][v] = Arithmetic::madd(column[i], passing, sums[i][v]);
        }
        return;
      }
      Vec row[kVectors];
      WW_UNROLL(12)
      for (int v = 0; v < kVectors; ++v) row[v] = vectorOf(v);
      // GCC spills sums if it unrolls the two parts, so their count is one that it cannot see.
      for (int part = 0;; ++part) {
        WW_UNROLL(8)
        for (int i = 0; i < kRows; ++i) {
          const Vec factor = factorOf(i, part);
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
          if constexpr (kRagged && std::is_integral_v<Lane>) disguise(sums[i][v]);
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

      for (; count > 0; --count, cursor.b = cursor.b + kPanels * bPanel, cursor.c += kVectors * S::kLanes) {
        Tile tile;
        tile.lastLanes = lastLanes;
        if constexpr (Arithmetic::kParts > 1) tile.lastPart = lastPart;
        tile.start(cursor, cPitch, call.update == Update::resume);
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
            for (int panel = 0; panel < kPanels; ++panel) prefetch<CacheLevel::second>(ahead + panel * aheadPanel);
            if constexpr (kFetchesTwoLines) prefetch<CacheLevel::second>(ahead + kCacheLineBytes);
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

  // A row of a times a column of packed zeros.
  static WW_INLINE Lane timesZeros(const std::byte* a, Index depth) {
    const auto* row = reinterpret_cast<const Lane*>(a);
    const Vec zeros = S::splat(Arithmetic::kRhsZero);
    Vec sum = S::zero();
    for (; depth > S::kLanes; depth -= S::kLanes, row += S::kLanes) sum = Arithmetic::madd(S::load(row), zeros, sum);
    return sumLanes<Lane>(Arithmetic::madd(loadFirst<S>(row, static_cast<int>(depth)), zeros, sum));
  }

  template <int kRows>
  static void multiply(const Call& call) {
    // Few rows take several panels at once, to have enough independent sums to hide the multiply-add's latency.
    // Three rows of two panels would take all of AVX2's registers, and clang would spill.
    constexpr int kWidth = kRows * kPanelVectors >= 6 ? 1 : (kRows == 1 ? 8 : 4) / kPanelVectors;
    const Index lanes = call.columns * Arithmetic::kParts;
    Index panels = lanes / kPanelLanes;
    Lane origins[kRows];
    Cursor cursor{call.b, reinterpret_cast<Lane*>(call.c), origins, call.ahead.address};
    if constexpr (kOffsetsRhs) {
      for (int i = 0; i < kRows; ++i) origins[i] = 0 - timesZeros(call.a + i * call.aPitch, call.depth);
    }
    if constexpr (kWidth > 1 && kRows < kMaxRows) {
      if (panels >= kWidth) Tile<kRows, kWidth * kPanelVectors, false>::multiply(call, cursor, panels / kWidth, 0);
      panels %= kWidth;
    }
    if (panels > 0) Tile<kRows, kPanelVectors, false>::multiply(call, cursor, panels, 0);
    if (lanes % kPanelLanes > 0) multiplyRest<kRows>(call, cursor, static_cast<int>(lanes % kPanelLanes));
  }
};

template <class Arithmetic, int kRows, int kVectors, Form kForm = Form::broadcast,
          class Rhs = typename Arithmetic::Lane>
Microkernel broadcastKernel(const char* arithmetic, const char* isa) {
  using Kernel = BroadcastKernel<Arithmetic, Rhs, kForm, kRows, kVectors>;
  return panelKernel<Arithmetic, Rhs, Kernel>(arithmetic, isa, std::make_integer_sequence<int, kRows>{});
}

// For a b in micro-panels, and for a staged image.
template <class Arithmetic, int kRows, int kVectors>
void addBroadcastKernels(KernelSet& set, const char* arithmetic, const char* isa) {
  set.add(broadcastKernel<Arithmetic, kRows, kVectors>(arithmetic, isa));
  set.add(broadcastKernel<Arithmetic, kRows, kVectors, Form::shifted>(arithmetic, isa));
}

}  // namespace
}  // namespace warpweft
