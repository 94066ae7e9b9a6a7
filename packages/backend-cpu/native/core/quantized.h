// Quantised weights as the kernels read them. src/jobs/quantized.ts draws the layout.
#pragma once

#include "basics.h"

namespace warpweft {

constexpr int kPanelRows = 16;
// A step is the 32 codes that each row of a panel has for one kernel iteration, and a quad is four of them.
constexpr int kStepDepth = 32;
constexpr int kStepQuads = kStepDepth / 4;
// A quad of each row.
constexpr int kLineBytes = 4 * kPanelRows;

// weight = scale · (code − zero) + offset, with one scale and one offset for each group.
struct QuantFormat {
  int blockLength, groupLength;
  int lowBits, highBits;  // 8-bit codes are signed
  int zero;
  bool hasOffsets;
  int scaleZero;  // what the groups' own scales are stored above

  constexpr int bits() const { return lowBits + highBits; }
  // The zero of the codes once they are unsigned.
  constexpr int unsignedZero() const { return bits() == 8 ? 128 : zero; }
  constexpr bool hasGroupScales() const { return blockLength > groupLength; }
  constexpr bool hasNibbleScales() const { return bits() == 2; }
  constexpr int blockSteps() const { return blockLength / kStepDepth; }
  constexpr int stepGroups() const { return kStepDepth / groupLength; }

  // Where the parts of a block start.
  constexpr int groupBytes() const { return hasGroupScales() ? blockLength / groupLength * kPanelRows : 0; }
  constexpr int scalesAt() const { return (hasOffsets ? 4 : 2) * kPanelRows; }
  constexpr int minsAt() const { return scalesAt() + (hasOffsets && !hasNibbleScales() ? groupBytes() : 0); }
  constexpr int codesAt() const { return minsAt() + groupBytes(); }
  constexpr int blockBytes() const { return codesAt() + blockSteps() * bits() * kLineBytes; }

  // An expanded step is a line for each quad, and then lines of float32: each group's scales, and any offsets.
  constexpr int expandedStepBytes() const { return (kStepQuads + stepGroups() * (hasOffsets ? 2 : 1)) * kLineBytes; }
};

constexpr int kQuantFormatCount = 10;
constexpr QuantFormat kQuantFormats[kQuantFormatCount] = {
    {32, 32, 4, 0, 8, false, 0},    // q4_0
    {32, 32, 4, 0, 0, true, 0},     // q4_1
    {32, 32, 4, 1, 16, false, 0},   // q5_0
    {32, 32, 4, 1, 0, true, 0},     // q5_1
    {32, 32, 8, 0, 0, false, 0},    // q8_0
    {256, 16, 2, 0, 0, true, 0},    // q2_K
    {256, 16, 2, 1, 4, false, 32},  // q3_K
    {256, 32, 4, 0, 0, true, 0},    // q4_K
    {256, 32, 4, 1, 0, true, 0},    // q5_K
    {256, 16, 4, 2, 32, false, 0},  // q6_K
};

// Writes some steps of a panel as floats: weight k of row j goes to to[k · pitch + j].
using Widen = void (*)(const std::byte* panel, Range steps, float* to, Index pitch);

// One step of a row of x, rounded: x ≈ scale · codes.
struct RoundedStep {
  std::int8_t codes[kStepDepth];
  float scale;
  // For each group of the weights. With offsets, it is the float that they multiply: the sum of the codes. Otherwise
  // the kernel's integer sums start from it, which makes up for the weights' zero.
  std::uint32_t sums[2];
};

// What readies the two factors for one kernel.
struct QuantizedPacking {
  // Rounds `count` steps of a row, which go `pitch` apart.
  void (*round)(const float* x, Index count, const QuantFormat& weights, RoundedStep* to, Index pitch);
  void (*expand[kQuantFormatCount])(const std::byte* panel, Range steps, std::byte* to);
};

// Writes the GGUF blocks that ggml's reference makes of `count` steps.
using Quantize = void (*)(const float* values, Index count, std::byte* blocks);

}  // namespace warpweft
