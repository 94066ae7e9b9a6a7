// The ways in which a microkernel can multiply and add. Each says what a lane is, and what fits into one.
#pragma once

#include "../simd/simd.h"

namespace warpweft {
namespace {

// One element per lane.
template <class LaneType>
struct Plain {
  using Lane = LaneType;
  using S = Simd<Lane>;
  using Vec = typename S::Vec;
  using Operand = Lane;
  using Sum = Lane;
  static constexpr int kParts = 1;  // lanes per element
  static constexpr int kKr = 1;     // elements per lane
  static constexpr bool kExact = true;
  static constexpr std::uint32_t kRhsZero = 0;  // what a lane of zeros is, once packed

  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) { return S::madd(a, b, sum); }
  // The last step of a PackRhs, on rows of packed elements. It returns what that does.
  static bool prepareRhs(Plane, Index, Index) { return false; }
};

// (re, im) in neighbouring lanes. A step adds a.re · b and then a.im · (i · b): two real multiply-adds, none wasted.
template <class Real>
struct Complexes : Real {
  using Operand = Complex<typename Real::Lane>;
  using Sum = Operand;
  static constexpr int kParts = 2;
};

// Two int16 per lane, whose products add into 32 bits. Bytes widen to this, so no step can saturate.
template <class Lane = std::uint32_t>
struct Int16Pairs : Plain<Lane> {
  using Vec = typename Simd<Lane>::Vec;
  using Operand = std::int16_t;
  static constexpr int kKr = 2;

  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) { return Simd<Lane>::maddPairs(a, b, sum); }
};

// 32-bit integers, widened to 64-bit lanes.
template <bool kSigned, class Lane = std::uint64_t>
struct Widened : Plain<Lane> {
  using Vec = typename Simd<Lane>::Vec;

  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) { return Simd<Lane>::template maddHalves<kSigned>(a, b, sum); }
};

// Four bytes per lane, by VNNI, whose `Dot` multiplies unsigned bytes by signed ones. Flipping the top bits of b moves
// it by 128 into the other range. The kernel undoes that by subtracting what a column of flipped zeros gives.
template <class Byte, class Dot>
struct VnniQuads : Plain<std::uint32_t> {
  using Operand = Byte;
  static constexpr int kKr = 4;
  static constexpr std::uint32_t kRhsZero = 0x80808080;

  static WW_INLINE Vec madd(Vec a, Vec b, Vec sum) {
    return std::is_signed_v<Byte> ? Dot::add(sum, b, a) : Dot::add(sum, a, b);
  }
  static bool prepareRhs(Plane b, Index rows, Index columns) {
    for (Index i = 0; i < rows; ++i) {
      auto* quads = reinterpret_cast<std::uint32_t*>(rowOf<Byte>(b, i));
      for (Index j = 0; j < columns / kKr; ++j) quads[j] ^= kRhsZero;
    }
    return false;
  }
};

// The record of a kernel that reads b as `Rhs`, with one function for each count of rows from 1 on.
template <class Arithmetic, class Rhs, class... Function>
Microkernel microkernel(const char* arithmetic, const char* isa, Form form, int nr, Function... byRows) {
  constexpr DType kOperand = kDTypeOf<typename Arithmetic::Operand>;
  Microkernel kernel{};
  kernel.arithmetic = arithmetic;
  kernel.isa = isa;
  kernel.form = form;
  kernel.lhs = kOperand;
  kernel.rhs = std::is_same_v<Rhs, typename Arithmetic::Lane> ? kOperand : kDTypeOf<Rhs>;
  kernel.sum = kDTypeOf<typename Arithmetic::Sum>;
  kernel.nr = nr;
  kernel.kr = Arithmetic::kKr;
  kernel.exact = Arithmetic::kExact;
  // Two multipliers of 32 bytes each, and a complex term is two vectors' worth.
  kernel.cyclesPerTerm = sizeof(typename Arithmetic::Sum) * Arithmetic::kParts / (64.0 * Arithmetic::kKr);
  ((kernel.byRows[kernel.mr++] = byRows), ...);
  return kernel;
}

}  // namespace
}  // namespace warpweft
