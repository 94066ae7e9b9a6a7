// 512-bit vectors: AVX-512 F, BW, DQ and VL.
#pragma once

#include "x86.h"

namespace warpweft {
namespace {

WW_INLINE __mmask16 firstOf16(int count) { return static_cast<__mmask16>((1u << count) - 1); }
WW_INLINE __mmask8 firstOf8(int count) { return static_cast<__mmask8>((1u << count) - 1); }

// A loadFirst of 16 lanes that are stored in one byte or two.
template <class S, class Narrow>
WW_INLINE typename S::Vec loadFirstNarrow(const Narrow* source, int count) {
  if constexpr (sizeof(Narrow) == 1) {
    const __m128i bytes = _mm_maskz_loadu_epi8(firstOf16(count), source);
    return S::load(reinterpret_cast<const Narrow*>(&bytes));
  } else {
    const __m256i halves = _mm256_maskz_loadu_epi16(firstOf16(count), source);
    return S::load(reinterpret_cast<const Narrow*>(&halves));
  }
}

template <>
struct Simd<float> {
  using Vec = __m512;
  static constexpr int kLanes = 16;

  static WW_INLINE Vec zero() { return _mm512_setzero_ps(); }
  static WW_INLINE Vec splat(float value) { return _mm512_set1_ps(value); }
  static WW_INLINE Vec load(const float* source) { return _mm512_loadu_ps(source); }
  static WW_INLINE Vec load(const Half* source) { return _mm512_cvtph_ps(load256(source)); }
  static WW_INLINE Vec load(const BFloat* source) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(load256(source)), 16));
  }
  static WW_INLINE Vec load(const E5M2* source) {
    return _mm512_cvtph_ps(_mm256_slli_epi16(_mm256_cvtepu8_epi16(load128(source)), 8));
  }
  static WW_INLINE Vec load(const E4M3* source) {
    const __m256i shifted = _mm256_slli_epi16(_mm256_cvtepi8_epi16(load128(source)), 7);
    const __m256i half = _mm256_and_si256(shifted, _mm256_set1_epi16(kE4M3Mask));
    const __m256i carried = _mm256_add_epi16(half, _mm256_set1_epi16(kE4M3LastPlace));
    const __m256i nan = _mm256_and_si256(carried, _mm256_set1_epi16(kE4M3NanBit));
    return mul(_mm512_cvtph_ps(_mm256_or_si256(half, nan)), splat(kE4M3Scale));
  }
  static WW_INLINE Vec loadFirst(const float* source, int count) {
    return _mm512_maskz_loadu_ps(firstOf16(count), source);
  }
  template <class Narrow>
  static WW_INLINE Vec loadFirst(const Narrow* source, int count) {
    return loadFirstNarrow<Simd>(source, count);
  }
  static WW_INLINE void store(float* target, Vec value) { _mm512_storeu_ps(target, value); }
  static WW_INLINE void storeFirst(float* target, Vec value, int count) {
    _mm512_mask_storeu_ps(target, firstOf16(count), value);
  }

  static WW_INLINE Vec add(Vec a, Vec b) { return _mm512_add_ps(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return _mm512_sub_ps(a, b); }
  static WW_INLINE Vec mul(Vec a, Vec b) { return _mm512_mul_ps(a, b); }
  static WW_INLINE Vec div(Vec a, Vec b) { return _mm512_div_ps(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
  static WW_INLINE Vec max(Vec a, Vec b) { return _mm512_max_ps(a, b); }
  static WW_INLINE Vec relu(Vec a) { return max(zero(), a); }
  static WW_INLINE Vec min(Vec a, Vec b) { return _mm512_min_ps(a, b); }
  static WW_INLINE Vec minimum(Vec a, Vec b) {
    return _mm512_mask_min_ps(a, _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q), a, b);
  }
  static WW_INLINE Vec blendFirst(Vec first, Vec rest, int count) {
    return _mm512_mask_mov_ps(rest, firstOf16(count), first);
  }
  static WW_INLINE Vec timesPowerOfTwo(Vec a, Vec n) { return _mm512_scalef_ps(a, n); }
  static WW_INLINE Vec maximum(Vec a, Vec b) {
    return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
  }
  static WW_INLINE Vec intoExponent(Vec a) {
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23));
  }
  static WW_INLINE Vec sumPairs(Vec a, Vec b) {
    const __m512i evens = _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    const __m512i odds = _mm512_add_epi32(evens, _mm512_set1_epi32(1));
    return add(_mm512_permutex2var_ps(a, evens, b), _mm512_permutex2var_ps(a, odds, b));
  }
  template <int kDistance>
  static WW_INLINE Vec exchange(Vec a) {
    return _mm512_permutexvar_ps(
        _mm512_xor_si512(_mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0),
                         _mm512_set1_epi32(kDistance)),
        a);
  }
  static WW_INLINE Vec timesI(Vec z) {
    return _mm512_xor_ps(_mm512_shuffle_ps(z, z, 0b10'11'00'01), _mm512_castsi512_ps(_mm512_set1_epi64(0x80000000)));
  }
};

template <>
struct Simd<double> {
  using Vec = __m512d;
  static constexpr int kLanes = 8;

  static WW_INLINE Vec zero() { return _mm512_setzero_pd(); }
  static WW_INLINE Vec splat(double value) { return _mm512_set1_pd(value); }
  static WW_INLINE Vec load(const double* source) { return _mm512_loadu_pd(source); }
  static WW_INLINE Vec loadFirst(const double* source, int count) {
    return _mm512_maskz_loadu_pd(firstOf8(count), source);
  }
  static WW_INLINE void store(double* target, Vec value) { _mm512_storeu_pd(target, value); }
  static WW_INLINE void storeFirst(double* target, Vec value, int count) {
    _mm512_mask_storeu_pd(target, firstOf8(count), value);
  }

  static WW_INLINE Vec add(Vec a, Vec b) { return _mm512_add_pd(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return _mm512_sub_pd(a, b); }
  static WW_INLINE Vec mul(Vec a, Vec b) { return _mm512_mul_pd(a, b); }
  static WW_INLINE Vec div(Vec a, Vec b) { return _mm512_div_pd(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return _mm512_fmadd_pd(a, b, c); }
  static WW_INLINE Vec max(Vec a, Vec b) { return _mm512_max_pd(a, b); }
  static WW_INLINE Vec min(Vec a, Vec b) { return _mm512_min_pd(a, b); }
  static WW_INLINE Vec minimum(Vec a, Vec b) {
    return _mm512_mask_min_pd(a, _mm512_cmp_pd_mask(a, a, _CMP_ORD_Q), a, b);
  }
  static WW_INLINE Vec maximum(Vec a, Vec b) {
    return _mm512_mask_max_pd(b, _mm512_cmp_pd_mask(b, b, _CMP_ORD_Q), b, a);
  }
  static WW_INLINE Vec intoExponent(Vec a) {
    return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_castpd_si512(a), 52));
  }
  template <int kDistance>
  static WW_INLINE Vec exchange(Vec a) {
    return _mm512_castps_pd(Simd<float>::exchange<2 * kDistance>(_mm512_castpd_ps(a)));
  }
  static WW_INLINE Vec timesI(Vec z) {
    const __m512 words = _mm512_castpd_ps(z);
    return _mm512_xor_pd(_mm512_castps_pd(_mm512_shuffle_ps(words, words, 0b01'00'11'10)),
                         _mm512_set4_pd(0, -0.0, 0, -0.0));
  }
};

template <class Lane>
struct IntegerSimd {
  using Vec = __m512i;
  static constexpr int kLanes = sizeof(Vec) / sizeof(Lane);

  static WW_INLINE Vec zero() { return _mm512_setzero_si512(); }
  static WW_INLINE Vec load(const Lane* source) { return _mm512_loadu_si512(source); }
  static WW_INLINE Vec loadFirst(const Lane* source, int count) {
    return _mm512_maskz_loadu_epi32(firstOf16(count * 16 / kLanes), source);
  }
  static WW_INLINE void store(Lane* target, Vec value) { _mm512_storeu_si512(target, value); }
  static WW_INLINE void storeFirst(Lane* target, Vec value, int count) {
    _mm512_mask_storeu_epi32(target, firstOf16(count * 16 / kLanes), value);
  }
};

template <>
struct Simd<std::uint32_t> : IntegerSimd<std::uint32_t> {
  using IntegerSimd::load, IntegerSimd::loadFirst;
  static WW_INLINE Vec load(const std::int8_t* source) { return _mm512_cvtepi8_epi32(load128(source)); }
  static WW_INLINE Vec load(const std::uint8_t* source) { return _mm512_cvtepu8_epi32(load128(source)); }
  static WW_INLINE Vec load(const std::int16_t* source) { return _mm512_cvtepi16_epi32(load256(source)); }
  static WW_INLINE Vec load(const std::uint16_t* source) { return _mm512_cvtepu16_epi32(load256(source)); }
  template <class Narrow>
  static WW_INLINE Vec loadFirst(const Narrow* source, int count) {
    return loadFirstNarrow<Simd>(source, count);
  }
  static WW_INLINE Vec splat(std::uint32_t value) { return _mm512_set1_epi32(static_cast<int>(value)); }

  static WW_INLINE Vec add(Vec a, Vec b) { return _mm512_add_epi32(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return _mm512_sub_epi32(a, b); }
  static WW_INLINE Vec max(Vec a, Vec b) { return _mm512_max_epu32(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return add(_mm512_mullo_epi32(a, b), c); }
  static WW_INLINE Vec bitAnd(Vec a, Vec b) { return _mm512_and_si512(a, b); }
  static WW_INLINE Vec bitOr(Vec a, Vec b) { return _mm512_or_si512(a, b); }
  static WW_INLINE Vec bitXor(Vec a, Vec b) { return _mm512_xor_si512(a, b); }
  static WW_INLINE Vec shiftLeft(Vec a, int bits) { return _mm512_slli_epi32(a, bits); }
  static WW_INLINE Vec shiftRight(Vec a, int bits) { return _mm512_srli_epi32(a, bits); }
  static WW_INLINE __m512 toFloats(Vec a) { return _mm512_cvtepi32_ps(a); }
  static WW_INLINE __m512 asFloats(Vec a) { return _mm512_castsi512_ps(a); }
  // Each lane of a and b is two int16.
  static WW_INLINE Vec maddPairs(Vec a, Vec b, Vec c) { return add(_mm512_madd_epi16(a, b), c); }
};

template <>
struct Simd<std::uint64_t> : IntegerSimd<std::uint64_t> {
  static WW_INLINE Vec splat(std::uint64_t value) { return _mm512_set1_epi64(static_cast<long long>(value)); }

  // Multiplies the low halves of the lanes.
  template <bool kSigned>
  static WW_INLINE Vec maddHalves(Vec a, Vec b, Vec c) {
    return _mm512_add_epi64(kSigned ? _mm512_mul_epi32(a, b) : _mm512_mul_epu32(a, b), c);
  }
};

}  // namespace
}  // namespace warpweft
