// 128-bit vectors: the NEON of every 64-bit Arm processor.
#pragma once

#include <arm_neon.h>

#include "simd.h"

namespace warpweft {
namespace {

// Four bytes, in the low half.
WW_INLINE uint8x8_t load32(const void* source) {
  std::uint32_t word;
  std::memcpy(&word, source, sizeof word);
  return vreinterpret_u8_u32(vdup_n_u32(word));
}

constexpr auto joinWords = [](std::uint64_t low, std::uint64_t high) {
  return vcombine_u64(vcreate_u64(low), vcreate_u64(high));
};

// What NEON has in place of masks.
template <class Lane>
struct Partial {
  template <class Stored>
  static WW_INLINE auto loadFirst(const Stored* source, int count) {
    return loadFirstByWords<Simd<Lane>>(source, count, joinWords);
  }
  template <class Vec>
  static WW_INLINE void storeFirst(Lane* target, Vec value, int count) {
    const auto words = bitCast<uint32x4_t>(value);
    auto* first = reinterpret_cast<std::uint32_t*>(target);
    if (sizeof(Lane) == 4 && count == 1) return vst1q_lane_u32(first, words, 0);
    vst1_u32(first, vget_low_u32(words));
    if (sizeof(Lane) == 4 && count == 3) vst1q_lane_u32(first + 2, words, 2);
  }
};

template <>
struct Simd<float> : Partial<float> {
  using Vec = float32x4_t;
  static constexpr int kLanes = 4;

  static WW_INLINE Vec fromHalves(uint16x4_t bits) { return vcvt_f32_f16(vreinterpret_f16_u16(bits)); }

  static WW_INLINE Vec zero() { return vdupq_n_f32(0); }
  static WW_INLINE Vec splat(float value) { return vdupq_n_f32(value); }
  static WW_INLINE Vec load(const float* source) { return vld1q_f32(source); }
  static WW_INLINE Vec load(const Half* source) { return fromHalves(vld1_u16(&source->bits)); }
  static WW_INLINE Vec load(const BFloat* source) {
    return vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(&source->bits), 16));
  }
  static WW_INLINE Vec load(const E5M2* source) { return fromHalves(vget_low_u16(vshll_n_u8(load32(source), 8))); }
  // Shifted into a float16, which then holds the value divided by 256. NaN takes the exponent's top bit as well.
  static WW_INLINE Vec load(const E4M3* source) {
    const int16x4_t shifted = vget_low_s16(vshll_n_s8(vreinterpret_s8_u8(load32(source)), 7));
    const uint16x4_t half = vand_u16(vreinterpret_u16_s16(shifted), vdup_n_u16(0xbf80));
    return vmulq_n_f32(fromHalves(vbsl_u16(vdup_n_u16(0x4000), vadd_u16(half, vdup_n_u16(0x0080)), half)), 256);
  }
  // Reads nothing past the last even element.
  static WW_INLINE Vec loadEvens(const float* source) {
    return vuzp1q_f32(load(source), vrev64q_f32(load(source + 3)));
  }
  static WW_INLINE void store(float* target, Vec value) { vst1q_f32(target, value); }
  static WW_INLINE void store(Half* target, Vec value) {
    vst1_u16(&target->bits, vreinterpret_u16_f16(vcvt_f16_f32(value)));
  }
  // As Minifloat::narrow does it.
  static WW_INLINE void store(BFloat* target, Vec value) {
    const uint32x4_t bits = vreinterpretq_u32_f32(value);
    const uint32x4_t half = vaddq_u32(vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1)), vdupq_n_u32(0x7fff));
    const uint32x4_t nan = vbslq_u32(vdupq_n_u32(0x80000000), bits, vdupq_n_u32(0x7fc00000));
    vst1_u16(&target->bits, vshrn_n_u32(vbslq_u32(vceqq_f32(value, value), vaddq_u32(bits, half), nan), 16));
  }

  static WW_INLINE Vec add(Vec a, Vec b) { return vaddq_f32(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return vsubq_f32(a, b); }
  static WW_INLINE Vec mul(Vec a, Vec b) { return vmulq_f32(a, b); }
  static WW_INLINE Vec div(Vec a, Vec b) { return vdivq_f32(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
  static WW_INLINE Vec max(Vec a, Vec b) { return vmaxq_f32(a, b); }
  static WW_INLINE Vec relu(Vec a) { return vbslq_f32(vcltzq_f32(a), zero(), a); }
  static WW_INLINE Vec min(Vec a, Vec b) { return vminq_f32(a, b); }
  static WW_INLINE Vec minimum(Vec a, Vec b) { return min(a, b); }
  static WW_INLINE Vec maximum(Vec a, Vec b) { return max(a, b); }
  static WW_INLINE Vec intoExponent(Vec a) { return vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23)); }
  static WW_INLINE Vec sumPairs(Vec a, Vec b) { return vpaddq_f32(a, b); }
  template <int kDistance>
  static WW_INLINE Vec exchange(Vec a) {
    return kDistance == 2 ? vextq_f32(a, a, 2) : vrev64q_f32(a);
  }
  static WW_INLINE Vec timesI(Vec z) {
    return vreinterpretq_f32_u64(veorq_u64(vreinterpretq_u64_f32(vrev64q_f32(z)), vdupq_n_u64(0x80000000)));
  }

  static WW_INLINE void transpose(Vec (&rows)[kLanes]) {
    for (int round = 0; round < 2; ++round) {
      const Vec zipped[kLanes] = {vzip1q_f32(rows[0], rows[2]), vzip2q_f32(rows[0], rows[2]),
                                  vzip1q_f32(rows[1], rows[3]), vzip2q_f32(rows[1], rows[3])};
      for (int i = 0; i < kLanes; ++i) rows[i] = zipped[i];
    }
  }
};

template <>
struct Simd<double> : Partial<double> {
  using Vec = float64x2_t;
  static constexpr int kLanes = 2;

  static WW_INLINE Vec zero() { return vdupq_n_f64(0); }
  static WW_INLINE Vec splat(double value) { return vdupq_n_f64(value); }
  static WW_INLINE Vec load(const double* source) { return vld1q_f64(source); }
  static WW_INLINE void store(double* target, Vec value) { vst1q_f64(target, value); }

  static WW_INLINE Vec add(Vec a, Vec b) { return vaddq_f64(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return vsubq_f64(a, b); }
  static WW_INLINE Vec mul(Vec a, Vec b) { return vmulq_f64(a, b); }
  static WW_INLINE Vec div(Vec a, Vec b) { return vdivq_f64(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return vfmaq_f64(c, a, b); }
  static WW_INLINE Vec max(Vec a, Vec b) { return vmaxq_f64(a, b); }
  static WW_INLINE Vec min(Vec a, Vec b) { return vminq_f64(a, b); }
  static WW_INLINE Vec minimum(Vec a, Vec b) { return min(a, b); }
  static WW_INLINE Vec maximum(Vec a, Vec b) { return max(a, b); }
  static WW_INLINE Vec intoExponent(Vec a) { return vreinterpretq_f64_u64(vshlq_n_u64(vreinterpretq_u64_f64(a), 52)); }
  template <int kDistance>
  static WW_INLINE Vec exchange(Vec a) {
    return vextq_f64(a, a, 1);
  }
  static WW_INLINE Vec timesI(Vec z) { return vextq_f64(vnegq_f64(z), z, 1); }

  static WW_INLINE void transpose(Vec (&rows)[kLanes]) {
    const Vec first = vzip1q_f64(rows[0], rows[1]);
    rows[1] = vzip2q_f64(rows[0], rows[1]);
    rows[0] = first;
  }
};

template <>
struct Simd<std::uint32_t> : Partial<std::uint32_t> {
  using Vec = uint32x4_t;
  static constexpr int kLanes = 4;

  static WW_INLINE Vec zero() { return vdupq_n_u32(0); }
  static WW_INLINE Vec splat(std::uint32_t value) { return vdupq_n_u32(value); }
  static WW_INLINE Vec load(const std::uint32_t* source) { return vld1q_u32(source); }
  static WW_INLINE Vec load(const std::uint16_t* source) { return vmovl_u16(vld1_u16(source)); }
  static WW_INLINE Vec load(const std::int16_t* source) { return vreinterpretq_u32_s32(vmovl_s16(vld1_s16(source))); }
  static WW_INLINE Vec load(const std::uint8_t* source) { return vmovl_u16(vget_low_u16(vmovl_u8(load32(source)))); }
  static WW_INLINE Vec load(const std::int8_t* source) {
    return vreinterpretq_u32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(load32(source))))));
  }
  static WW_INLINE void store(std::uint32_t* target, Vec value) { vst1q_u32(target, value); }
  static WW_INLINE void store(std::uint16_t* target, Vec value) { vst1_u16(target, vmovn_u32(value)); }
  static WW_INLINE void store(std::uint8_t* target, Vec value) {
    const uint8x8_t bytes = vmovn_u16(vcombine_u16(vmovn_u32(value), vdup_n_u16(0)));
    std::memcpy(target, &bytes, kLanes);
  }

  static WW_INLINE Vec add(Vec a, Vec b) { return vaddq_u32(a, b); }
  static WW_INLINE Vec max(Vec a, Vec b) { return vmaxq_u32(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return vmlaq_u32(c, a, b); }
  static WW_INLINE Vec bitAnd(Vec a, Vec b) { return vandq_u32(a, b); }
  static WW_INLINE Vec bitOr(Vec a, Vec b) { return vorrq_u32(a, b); }
  static WW_INLINE Vec bitXor(Vec a, Vec b) { return veorq_u32(a, b); }
  static WW_INLINE Vec shiftLeft(Vec a, int bits) { return vshlq_u32(a, vdupq_n_s32(bits)); }
  static WW_INLINE Vec shiftRight(Vec a, int bits) { return shiftLeft(a, -bits); }
  static WW_INLINE float32x4_t toFloats(Vec a) { return vcvtq_f32_s32(vreinterpretq_s32_u32(a)); }
  static WW_INLINE float32x4_t asFloats(Vec a) { return vreinterpretq_f32_u32(a); }
};

template <>
struct Simd<std::uint64_t> : Partial<std::uint64_t> {
  using Vec = uint64x2_t;
  static constexpr int kLanes = 2;

  static WW_INLINE Vec zero() { return vdupq_n_u64(0); }
  static WW_INLINE Vec splat(std::uint64_t value) { return vdupq_n_u64(value); }
  static WW_INLINE Vec load(const std::uint64_t* source) { return vld1q_u64(source); }
  static WW_INLINE void store(std::uint64_t* target, Vec value) { vst1q_u64(target, value); }

  // Multiplies the low halves of the lanes.
  template <bool kSigned>
  static WW_INLINE Vec maddHalves(Vec a, Vec b, Vec c) {
    const uint32x2_t lowA = vmovn_u64(a), lowB = vmovn_u64(b);
    if constexpr (!kSigned) return vmlal_u32(c, lowA, lowB);
    return vreinterpretq_u64_s64(
        vmlal_s32(vreinterpretq_s64_u64(c), vreinterpret_s32_u32(lowA), vreinterpret_s32_u32(lowB)));
  }
};

}  // namespace
}  // namespace warpweft
