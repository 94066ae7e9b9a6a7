// Floats to 8- and 4-bit codes, a step at a time: the rows of x for the integer products, and weights.
#pragma once

#include "step_reader.h"

namespace warpweft {
namespace {

constexpr std::uint32_t kInfinityBits = 0x7f800000;

// The bits of magnitudes are in the same order as they are, with NaN above infinity.
WW_INLINE std::uint32_t largestMagnitudeBits(const float* x) {
  Words::Vec largest = Words::zero();
  WW_UNROLL(8)
  for (int k = 0; k < kStepDepth; k += Words::kLanes) {
    const Words::Vec bits = Words::load(reinterpret_cast<const std::uint32_t*>(x) + k);
    largest = Words::max(largest, Words::bitAnd(bits, Words::splat(0x7fffffff)));
  }
  return bitCast<std::uint32_t>(acrossLanes<float, Floats::maximum>(Words::asFloats(largest))) & 0x7fffffff;
}

// See RoundedStep. In pairs, a start is one 16-bit sum for the first two codes of every quad, and one for the last two.
template <bool kInPairs, int kLength>
WW_INLINE std::uint32_t sumOfGroup(const std::int8_t* codes, const QuantFormat& weights) {
  constexpr std::uint64_t kLowBytes = 0x00ff00ff00ff00ff;
  std::uint64_t pairs = 0;  // four sums of codes, each raised by 128
  WW_UNROLL(4)
  for (int k = 0; k < kLength; k += 8) {
    std::uint64_t bytes;
    std::memcpy(&bytes, codes + k, sizeof bytes);
    bytes ^= 0x8080808080808080;
    pairs += (bytes & kLowBytes) + (bytes >> 8 & kLowBytes);
  }
  pairs += pairs >> 32;
  const int first = static_cast<int>(pairs & 0xffff) - 64 * kLength,
            last = static_cast<int>(pairs >> 16 & 0xffff) - 64 * kLength;
  if (weights.hasOffsets) return bitCast<std::uint32_t>(static_cast<float>(first + last));
  const auto start = [&](int sum) { return static_cast<std::uint32_t>(-weights.unsignedZero() * sum); };
  return kInPairs ? (start(first) & 0xffff) | start(last) << 16 : start(first + last);
}

// Each pass is a short loop, whose steps the processor overlaps.
template <bool kInPairs>
void roundSteps(const float* x, Index count, const QuantFormat& format, RoundedStep* to, Index pitch) {
  // Adding this leaves the nearest integer in the low bits.
  constexpr float kRounder = 0x1.8p23f;
  const QuantFormat weights = format;
  for (Index step = 0; step < count; ++step)
    to[step * pitch].scale = bitCast<float>(largestMagnitudeBits(x + step * kStepDepth));
  for (Index step = 0; step < count; ++step, x += kStepDepth) {
    const float largest = to[step * pitch].scale;
    // The reciprocal of a tiny magnitude would overflow.
    const float boost = largest < 0x1p-64f ? 0x1p64f : 1, factor = largest > 0 ? 127 / (largest * boost) : 0;
    // Where the scale is not finite, the codes do not matter.
    std::int8_t codes[kStepDepth];
    for (int k = 0; k < kStepDepth; ++k)
      codes[k] = static_cast<std::int8_t>(bitCast<std::int32_t>(x[k] * boost * factor + kRounder));
    std::memcpy(to[step * pitch].codes, codes, sizeof codes);
    to[step * pitch].scale = largest / 127;
  }
  for (; count > 0; --count, to += pitch) {
    if (weights.groupLength == kStepDepth) {
      to->sums[0] = sumOfGroup<kInPairs, kStepDepth>(to->codes, weights);
    } else {
      for (int group = 0; group < 2; ++group)
        to->sums[group] = sumOfGroup<kInPairs, kStepDepth / 2>(to->codes + group * kStepDepth / 2, weights);
    }
  }
}

// As `quantizeBlock` of @warpweft/quant.
template <int kBits>
void quantize(const float* values, Index count, std::byte* blocks) {
  for (; count > 0; --count, values += kStepDepth, blocks += sizeof(Half) + 4 * kBits) {
    const std::uint32_t largestBits = largestMagnitudeBits(values);
    float extreme = bitCast<float>(largestBits < kInfinityBits ? largestBits : 0x7fc00000);
    if (kBits == 4 && largestBits > 0 && largestBits < kInfinityBits) {
      const float* first = values;
      while (*first != extreme && *first != -extreme) ++first;
      extreme = *first;
    }
    const float scale = kBits == 8 ? extreme / 127 : extreme / -8;
    const Half half = convert<Half>(scale);
    std::memcpy(blocks, &half, sizeof half);

    // Where the float16 scale is 0 or NaN the codes do not matter, but they must not be made of what no integer holds.
    std::uint8_t codes[kStepDepth] = {};
    const float inverse = 1 / scale;
    if (largestBits < kInfinityBits && (bitCast<std::uint32_t>(inverse) & 0x7fffffff) < kInfinityBits) {
      for (int k = 0; k < kStepDepth; ++k) {
        const float scaled = values[k] * inverse;
        if constexpr (kBits == 8) {
          // Halves go away from zero. With the float just under a half, nothing less than one does.
          const float nudge = scaled < 0 ? -0x1.fffffep-2f : 0x1.fffffep-2f;
          codes[k] = static_cast<std::uint8_t>(static_cast<std::int32_t>(scaled + nudge));
        } else {
          const std::int32_t code = static_cast<std::int32_t>(scaled + 8.5f);
          codes[k] = static_cast<std::uint8_t>(code < 15 ? code : 15);
        }
      }
    }
    for (int k = 0; kBits == 4 && k < kStepDepth / 2; ++k) codes[k] |= codes[k + kStepDepth / 2] << 4;
    std::memcpy(blocks + sizeof half, codes, 4 * kBits);
  }
}

inline void addQuantizers(KernelSet& set) {
  set.quantizeQ8 = &quantize<8>;
  set.quantizeQ4 = &quantize<4>;
}

}  // namespace
}  // namespace warpweft
