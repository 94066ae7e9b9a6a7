// 256-bit vectors: AVX2 with FMA and F16C.
#pragma once

#include "x86.h"

namespace warpweft {
namespace {

// All ones in the first `count` 32-bit lanes.
WW_INLINE __m256i firstWords(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// In pieces, since a masked store takes AMD's processors some twenty operations.
WW_INLINE void storeFirstWords(void* target, __m256i value, int count) {
  auto* words = static_cast<std::uint32_t*>(target);
  __m128i rest = _mm256_castsi256_si128(value);
  if (count & 4) _mm_storeu_si128(reinterpret_cast<__m128i*>(words), rest), rest = _mm256_extracti128_si256(value, 1);
  if (count & 2)
    _mm_storel_epi64(reinterpret_cast<__m128i*>(words + (count & 4)), rest), rest = _mm_srli_si128(rest, 8);
  if (count & 1) words[count - 1] = static_cast<std::uint32_t>(_mm_cvtsi128_si32(rest));
}

constexpr auto joinWords = [](std::uint64_t low, std::uint64_t high) {
  return _mm_set_epi64x(static_cast<long long>(high), static_cast<long long>(low));
};

// Each lane must fit 16 bits.
WW_INLINE __m128i packHalves(__m256i words) {
  return _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
}

template <>
struct Simd<float> {
  using Vec = __m256;
  static constexpr int kLanes = 8;

  static WW_INLINE Vec zero() { return _mm256_setzero_ps(); }
  static WW_INLINE Vec splat(float value) { return _mm256_set1_ps(value); }
  static WW_INLINE Vec load(const float* source) { return _mm256_loadu_ps(source); }
  static WW_INLINE Vec load(const Half* source) { return _mm256_cvtph_ps(load128(source)); }
  static WW_INLINE Vec load(const BFloat* source) {
    // One shuffle of a broadcast load does what a widening and a shift would.
    const __m256i spread = _mm256_setr_epi8(-1, -1, 0, 1, -1, -1, 2, 3, -1, -1, 4, 5, -1, -1, 6, 7,  //
                                            -1, -1, 8, 9, -1, -1, 10, 11, -1, -1, 12, 13, -1, -1, 14, 15);
    return _mm256_castsi256_ps(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load128(source)), spread));
  }
  static WW_INLINE Vec load(const E5M2* source) {
    return _mm256_cvtph_ps(_mm_unpacklo_epi8(_mm_setzero_si128(), load64(source)));
  }
  static WW_INLINE Vec load(const E4M3* source) {
    const __m128i half = _mm_and_si128(_mm_slli_epi16(_mm_cvtepi8_epi16(load64(source)), 7), _mm_set1_epi16(kE4M3Mask));
    const __m128i nan = _mm_and_si128(_mm_add_epi16(half, _mm_set1_epi16(kE4M3LastPlace)), _mm_set1_epi16(kE4M3NanBit));
    return mul(_mm256_cvtph_ps(_mm_or_si128(half, nan)), splat(kE4M3Scale));
  }
  static WW_INLINE Vec loadFirst(const float* source, int count) {
    return _mm256_maskload_ps(source, firstWords(count));
  }
  template <class Narrow>
  static WW_INLINE Vec loadFirst(const Narrow* source, int count) {
    return loadFirstByWords<Simd>(source, count, joinWords);
  }
  // Reads nothing past the last even element.
  static WW_INLINE Vec loadEvens(const float* source) {
    const Vec pairs = _mm256_shuffle_ps(load(source), load(source + 7), 0b11'01'10'00);
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(pairs), 0b11'01'10'00));
  }
  static WW_INLINE void store(float* target, Vec value) { _mm256_storeu_ps(target, value); }
  static WW_INLINE void store(Half* target, Vec value) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
  }
  // As Minifloat::narrow does it.
  static WW_INLINE void store(BFloat* target, Vec value) {
    const __m256i bits = _mm256_castps_si256(value), high = _mm256_srli_epi32(bits, 16);
    const __m256i half = _mm256_add_epi32(_mm256_and_si256(high, _mm256_set1_epi32(1)), _mm256_set1_epi32(0x7fff));
    __m256i codes = _mm256_srli_epi32(_mm256_add_epi32(bits, half), 16);
    if (const Vec isNan = _mm256_cmp_ps(value, value, _CMP_UNORD_Q); _mm256_movemask_ps(isNan) != 0) {
      const __m256i nan = _mm256_or_si256(_mm256_and_si256(high, _mm256_set1_epi32(0x8000)), _mm256_set1_epi32(0x7fc0));
      codes = _mm256_blendv_epi8(codes, nan, _mm256_castps_si256(isNan));
    }
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), packHalves(codes));
  }
  static WW_INLINE void storeFirst(float* target, Vec value, int count) {
    storeFirstWords(target, _mm256_castps_si256(value), count);
  }

  static WW_INLINE Vec add(Vec a, Vec b) { return _mm256_add_ps(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return _mm256_sub_ps(a, b); }
  static WW_INLINE Vec mul(Vec a, Vec b) { return _mm256_mul_ps(a, b); }
  static WW_INLINE Vec div(Vec a, Vec b) { return _mm256_div_ps(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
  static WW_INLINE Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
  static WW_INLINE Vec blendFirst(Vec first, Vec rest, int count) {
    return _mm256_blendv_ps(rest, first, _mm256_castsi256_ps(firstWords(count)));
  }
  static WW_INLINE Vec relu(Vec a) { return max(zero(), a); }
  static WW_INLINE Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
  static WW_INLINE Vec minimum(Vec a, Vec b) { return _mm256_or_ps(min(a, b), _mm256_cmp_ps(a, a, _CMP_UNORD_Q)); }
  static WW_INLINE Vec maximum(Vec a, Vec b) { return _mm256_or_ps(max(b, a), _mm256_cmp_ps(b, b, _CMP_UNORD_Q)); }
  static WW_INLINE Vec intoExponent(Vec a) {
    return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
  }
  static WW_INLINE Vec sumPairs(Vec a, Vec b) {
    const Vec sums = add(_mm256_shuffle_ps(a, b, 0b10'00'10'00), _mm256_shuffle_ps(a, b, 0b11'01'11'01));
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(sums), 0b11'01'10'00));
  }
  template <int kDistance>
  static WW_INLINE Vec exchange(Vec a) {
    return kDistance == 4 ? _mm256_permute2f128_ps(a, a, 1)
                          : _mm256_permute_ps(a, kDistance == 2 ? 0b01'00'11'10 : 0b10'11'00'01);
  }
  static WW_INLINE Vec timesI(Vec z) {
    return _mm256_xor_ps(_mm256_permute_ps(z, 0b10'11'00'01), _mm256_castsi256_ps(_mm256_set1_epi64x(0x80000000)));
  }

  static WW_INLINE void transpose(Vec (&rows)[kLanes]) {
    Vec pairs[kLanes], quads[kLanes];
    for (int i = 0; i < kLanes; i += 2) {
      pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
      pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    for (int i = 0; i < kLanes; i += 2) {
      const int first = i / 4 * 4 + i / 2 % 2;
      quads[i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0b01'00'01'00);
      quads[i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0b11'10'11'10);
    }
    for (int i = 0; i < 4; ++i) {
      rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
      rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
  }
};

template <>
struct Simd<double> {
  using Vec = __m256d;
  static constexpr int kLanes = 4;

  static WW_INLINE Vec zero() { return _mm256_setzero_pd(); }
  static WW_INLINE Vec splat(double value) { return _mm256_set1_pd(value); }
  static WW_INLINE Vec load(const double* source) { return _mm256_loadu_pd(source); }
  static WW_INLINE Vec loadFirst(const double* source, int count) {
    return _mm256_maskload_pd(source, firstWords(2 * count));
  }
  static WW_INLINE void store(double* target, Vec value) { _mm256_storeu_pd(target, value); }
  static WW_INLINE void storeFirst(double* target, Vec value, int count) {
    storeFirstWords(target, _mm256_castpd_si256(value), 2 * count);
  }

  static WW_INLINE Vec add(Vec a, Vec b) { return _mm256_add_pd(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return _mm256_sub_pd(a, b); }
  static WW_INLINE Vec mul(Vec a, Vec b) { return _mm256_mul_pd(a, b); }
  static WW_INLINE Vec div(Vec a, Vec b) { return _mm256_div_pd(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return _mm256_fmadd_pd(a, b, c); }
  static WW_INLINE Vec max(Vec a, Vec b) { return _mm256_max_pd(a, b); }
  static WW_INLINE Vec min(Vec a, Vec b) { return _mm256_min_pd(a, b); }
  static WW_INLINE Vec minimum(Vec a, Vec b) { return _mm256_or_pd(min(a, b), _mm256_cmp_pd(a, a, _CMP_UNORD_Q)); }
  static WW_INLINE Vec maximum(Vec a, Vec b) { return _mm256_or_pd(max(b, a), _mm256_cmp_pd(b, b, _CMP_UNORD_Q)); }
  static WW_INLINE Vec intoExponent(Vec a) {
    return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_castpd_si256(a), 52));
  }
  template <int kDistance>
  static WW_INLINE Vec exchange(Vec a) {
    return _mm256_castps_pd(Simd<float>::exchange<2 * kDistance>(_mm256_castpd_ps(a)));
  }
  static WW_INLINE Vec timesI(Vec z) {
    return _mm256_xor_pd(_mm256_permute_pd(z, 0b0101), _mm256_setr_pd(-0.0, 0, -0.0, 0));
  }

  static WW_INLINE void transpose(Vec (&rows)[kLanes]) {
    const Vec pairs[kLanes] = {_mm256_unpacklo_pd(rows[0], rows[1]), _mm256_unpackhi_pd(rows[0], rows[1]),
                               _mm256_unpacklo_pd(rows[2], rows[3]), _mm256_unpackhi_pd(rows[2], rows[3])};
    for (int i = 0; i < 2; ++i) {
      rows[i] = _mm256_permute2f128_pd(pairs[i], pairs[i + 2], 0x20);
      rows[i + 2] = _mm256_permute2f128_pd(pairs[i], pairs[i + 2], 0x31);
    }
  }
};

template <class Lane>
struct IntegerSimd {
  using Vec = __m256i;
  static constexpr int kLanes = sizeof(Vec) / sizeof(Lane);

  static WW_INLINE Vec zero() { return _mm256_setzero_si256(); }
  static WW_INLINE Vec load(const Lane* source) { return load256(source); }
  static WW_INLINE Vec loadFirst(const Lane* source, int count) {
    return _mm256_maskload_epi32(reinterpret_cast<const int*>(source), firstWords(count * 8 / kLanes));
  }
  static WW_INLINE void store(Lane* target, Vec value) { _mm256_storeu_si256(reinterpret_cast<Vec*>(target), value); }
  static WW_INLINE void storeFirst(Lane* target, Vec value, int count) {
    storeFirstWords(target, value, count * 8 / kLanes);
  }
};

template <>
struct Simd<std::uint32_t> : IntegerSimd<std::uint32_t> {
  using IntegerSimd::load, IntegerSimd::loadFirst, IntegerSimd::store;
  static WW_INLINE Vec load(const std::int8_t* source) { return _mm256_cvtepi8_epi32(load64(source)); }
  static WW_INLINE Vec load(const std::uint8_t* source) { return _mm256_cvtepu8_epi32(load64(source)); }
  static WW_INLINE Vec load(const std::int16_t* source) { return _mm256_cvtepi16_epi32(load128(source)); }
  static WW_INLINE Vec load(const std::uint16_t* source) { return _mm256_cvtepu16_epi32(load128(source)); }
  template <class Narrow>
  static WW_INLINE Vec loadFirst(const Narrow* source, int count) {
    return loadFirstByWords<Simd>(source, count, joinWords);
  }
  static WW_INLINE void store(std::uint16_t* target, Vec value) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(target), packHalves(_mm256_and_si256(value, splat(0xffff))));
  }
  static WW_INLINE void store(std::uint8_t* target, Vec value) {
    const __m128i halves = packHalves(_mm256_and_si256(value, splat(0xff)));
    _mm_storel_epi64(reinterpret_cast<__m128i*>(target), _mm_packus_epi16(halves, halves));
  }
  static WW_INLINE Vec splat(std::uint32_t value) { return _mm256_set1_epi32(static_cast<int>(value)); }

  static WW_INLINE Vec add(Vec a, Vec b) { return _mm256_add_epi32(a, b); }
  static WW_INLINE Vec sub(Vec a, Vec b) { return _mm256_sub_epi32(a, b); }
  static WW_INLINE Vec max(Vec a, Vec b) { return _mm256_max_epu32(a, b); }
  static WW_INLINE Vec madd(Vec a, Vec b, Vec c) { return add(_mm256_mullo_epi32(a, b), c); }
  static WW_INLINE Vec bitAnd(Vec a, Vec b) { return _mm256_and_si256(a, b); }
  static WW_INLINE Vec bitOr(Vec a, Vec b) { return _mm256_or_si256(a, b); }
  static WW_INLINE Vec bitXor(Vec a, Vec b) { return _mm256_xor_si256(a, b); }
  static WW_INLINE Vec shiftLeft(Vec a, int bits) { return _mm256_slli_epi32(a, bits); }
  static WW_INLINE Vec shiftRight(Vec a, int bits) { return _mm256_srli_epi32(a, bits); }
  static WW_INLINE __m256 toFloats(Vec a) { return _mm256_cvtepi32_ps(a); }
  static WW_INLINE __m256 asFloats(Vec a) { return _mm256_castsi256_ps(a); }
  // Each lane of a and b is two int16.
  static WW_INLINE Vec maddPairs(Vec a, Vec b, Vec c) { return add(_mm256_madd_epi16(a, b), c); }
};

template <>
struct Simd<std::uint64_t> : IntegerSimd<std::uint64_t> {
  static WW_INLINE Vec splat(std::uint64_t value) { return _mm256_set1_epi64x(static_cast<long long>(value)); }

  // Multiplies the low halves of the lanes.
  template <bool kSigned>
  static WW_INLINE Vec maddHalves(Vec a, Vec b, Vec c) {
    return _mm256_add_epi64(kSigned ? _mm256_mul_epi32(a, b) : _mm256_mul_epu32(a, b), c);
  }
};

}  // namespace
}  // namespace warpweft
