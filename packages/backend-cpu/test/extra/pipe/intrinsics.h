// AVX-512, VNNI and BF16 for a processor with only AVX2, by SIMDe. The build names this file in
// WARPWEFT_X86_INTRINSICS.
#pragma once

#include <immintrin.h>

#include <cmath>
#include <cstring>

#define __mmask64 __mmask64  // which SIMDe would otherwise declare again, as another type
#define SIMDE_ENABLE_NATIVE_ALIASES
// Its integer lanes are signed, and wrap as the processor's do.
#pragma clang attribute push(__attribute__((no_sanitize("signed-integer-overflow"))), apply_to = function)
#include <simde/x86/avx512.h>
#pragma clang attribute pop

// SIMDe's masked loads and stores touch every lane, and AddressSanitizer cannot see what those of AVX2 touch. These
// touch the lanes of the mask alone, as the processor does.
namespace masked {

template <class Lane>
void copy(void* target, const void* source, unsigned mask) {
  for (std::size_t byte = 0; mask != 0; mask >>= 1, byte += sizeof(Lane)) {
    if (mask & 1) std::memcpy(static_cast<char*>(target) + byte, static_cast<const char*>(source) + byte, sizeof(Lane));
  }
}

template <class Vector, class Lane>
Vector load(const void* source, unsigned mask) {
  Vector result{};
  copy<Lane>(&result, source, mask);
  return result;
}

template <class Lane, class Vector>
void store(void* target, unsigned mask, Vector value) {
  copy<Lane>(target, &value, mask);
}

}  // namespace masked

#undef _mm_maskz_loadu_epi8
#undef _mm256_maskz_loadu_epi16
#undef _mm512_maskz_loadu_ps
#undef _mm512_maskz_loadu_pd
#undef _mm512_maskz_loadu_epi32
#undef _mm512_mask_storeu_ps
#undef _mm512_mask_storeu_pd
#undef _mm512_mask_storeu_epi32
#define _mm_maskz_loadu_epi8(mask, source) masked::load<__m128i, char>(source, mask)
#define _mm256_maskz_loadu_epi16(mask, source) masked::load<__m256i, short>(source, mask)
#define _mm512_maskz_loadu_ps(mask, source) masked::load<__m512, float>(source, mask)
#define _mm512_maskz_loadu_pd(mask, source) masked::load<__m512d, double>(source, mask)
#define _mm512_maskz_loadu_epi32(mask, source) masked::load<__m512i, int>(source, mask)
#define _mm512_mask_storeu_ps masked::store<float>
#define _mm512_mask_storeu_pd masked::store<double>
#define _mm512_mask_storeu_epi32 masked::store<int>
#define _mm256_maskload_ps(source, mask) masked::load<__m256, float>(source, _mm256_movemask_ps(__m256(mask)))
#define _mm256_maskload_pd(source, mask) masked::load<__m256d, double>(source, _mm256_movemask_pd(__m256d(mask)))
#define _mm256_maskload_epi32(source, mask) masked::load<__m256i, int>(source, _mm256_movemask_ps(__m256(mask)))

// SIMDe lacks these two.
#define _mm512_cvtepi8_epi32(bytes) _mm512_cvtepi16_epi32(_mm256_cvtepi8_epi16(bytes))
#define _mm512_cvtepu8_epi32(bytes) _mm512_cvtepu16_epi32(_mm256_cvtepu8_epi16(bytes))

// SIMDe's multiplies by a power of two that may itself overflow or underflow. The processor rounds once.
inline __m512 scaleExactly(__m512 values, __m512 exponents) {
  float lanes[16], powers[16];
  std::memcpy(lanes, &values, sizeof lanes);
  std::memcpy(powers, &exponents, sizeof powers);
  for (int i = 0; i < 16; ++i) lanes[i] = static_cast<float>(lanes[i] * std::exp2(double{std::floor(powers[i])}));
  std::memcpy(&values, lanes, sizeof lanes);
  return values;
}
#undef _mm512_scalef_ps
#define _mm512_scalef_ps scaleExactly

// SIMDe's keeps subnormals, which the processor flushes.
inline __m512 flushingDot(__m512 sum, __m512bh a, __m512bh b) {
  const auto flushed = [](float value) { return std::fpclassify(value) == FP_SUBNORMAL ? 0.0f : value; };
  const auto factor = [&](const __m512bh& pairs, int index) {
    float value = 0;
    std::memcpy(reinterpret_cast<char*>(&value) + 2, reinterpret_cast<const char*>(&pairs) + 2 * index, 2);
    return flushed(value);
  };
  auto* sums = reinterpret_cast<float*>(&sum);
  for (int i = 31; i >= 0; --i) sums[i / 2] = flushed(std::fma(factor(a, i), factor(b, i), flushed(sums[i / 2])));
  return sum;
}
#undef _mm512_dpbf16_ps
#define _mm512_dpbf16_ps flushingDot

// The same operation as that of AVX-512 VNNI, in another encoding.
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
