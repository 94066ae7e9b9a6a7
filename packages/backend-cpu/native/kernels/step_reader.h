// The one decoder of quantised weights, and the reader of what it has expanded. Each lane of a vector is a row of the
// panel.
#pragma once

#include "../simd/simd.h"

namespace warpweft {
namespace {

using Floats = Simd<float>;
using Words = Simd<std::uint32_t>;

constexpr std::uint32_t inEachByte(unsigned byte) { return byte * 0x01010101u; }

// One step of the rows from `row` on.
template <int kFormatIndex>
class StepReader {
 public:
  static constexpr QuantFormat kFormat = kQuantFormats[kFormatIndex];
  static constexpr int kGroups = kFormat.stepGroups();
  static constexpr int kGroupQuads = kStepQuads / kGroups;

  WW_INLINE StepReader(const std::byte* panel, int row, std::size_t step)
      : block_(panel + step / kFormat.blockSteps() * kFormat.blockBytes()),
        row_(row),
        step_(step % kFormat.blockSteps()) {}

  WW_INLINE Floats::Vec scale(int group) const {
    if constexpr (!kFormat.hasGroupScales()) return factor(0);
    Words::Vec own = groupBytes(kFormat.scalesAt(), group);
    if constexpr (kFormat.hasNibbleScales()) own = Words::bitAnd(own, Words::splat(15));
    if constexpr (kFormat.scaleZero != 0) own = Words::add(own, Words::splat(0u - kFormat.scaleZero));
    return Floats::mul(factor(0), Words::toFloats(own));
  }

  WW_INLINE Floats::Vec offset(int group) const {
    if constexpr (!kFormat.hasGroupScales()) return factor(1);
    const Floats::Vec negated = Floats::sub(Floats::splat(-0.0f), factor(1));
    Words::Vec own = groupBytes(kFormat.minsAt(), group);
    if constexpr (kFormat.hasNibbleScales()) own = Words::bitAnd(Words::shiftRight(own, 4), Words::splat(15));
    return Floats::mul(negated, Words::toFloats(own));
  }

  // Four codes in each lane.
  WW_INLINE Words::Vec codes(int quad) const {
    const Words::Vec low = plane<kFormat.lowBits, 0>(quad);
    if constexpr (kFormat.highBits == 0) {
      return low;
    } else {
      return Words::bitOr(low, plane<kFormat.highBits, kFormat.lowBits>(quad));
    }
  }

  WW_INLINE Words::Vec unsignedCodes(int quad) const {
    return kFormat.bits() == 8 ? Words::bitXor(codes(quad), Words::splat(inEachByte(0x80))) : codes(quad);
  }

 private:
  WW_INLINE Floats::Vec factor(int which) const {
    return Floats::load(reinterpret_cast<const Half*>(block_) + which * kPanelRows + row_);
  }

  WW_INLINE Words::Vec groupBytes(int at, int group) const {
    return Words::load(reinterpret_cast<const std::int8_t*>(block_) + at + (step_ * kGroups + group) * kPanelRows +
                       row_);
  }

  // The kBits of each code that start at its bit kFirst.
  template <int kBits, int kFirst>
  WW_INLINE Words::Vec plane(int quad) const {
    const std::size_t line = step_ * kFormat.bits() + kFirst + quad * kBits / 8;
    const Words::Vec words =
        Words::load(reinterpret_cast<const std::uint32_t*>(block_ + kFormat.codesAt() + line * kLineBytes) + row_);
    if constexpr (kBits == 8) return words;
    const int shift = quad * kBits % 8 - kFirst;
    return Words::bitAnd(shift < 0 ? Words::shiftLeft(words, -shift) : Words::shiftRight(words, shift),
                         Words::splat(inEachByte(((1u << kBits) - 1) << kFirst)));
  }

  const std::byte* block_;
  int row_;
  std::size_t step_;  // within the block
};

// Turns the codes of one group into the weights that ggml gives them. Every product is exact, so fusing changes nothing
// but the sign of a zero.
template <class Reader, bool kKeepsSignOfZero>
class GroupWeights {
 public:
  WW_INLINE GroupWeights(const Reader& reader, int group)
      : scale_(reader.scale(group)),
        offset_(kHasOffsets ? reader.offset(group) : Floats::mul(scale_, Floats::splat(-kZero))) {}

  // A code is converted where it lies in its lane, and the scale makes up for that. Only the last has to move.
  WW_INLINE Floats::Vec at(Words::Vec unsignedCodes, int byte) const {
    const std::uint32_t place = 1u << byte % 3 * 8;
    const Floats::Vec code = Words::toFloats(byte == 3 ? Words::shiftRight(unsignedCodes, 24)
                                                       : Words::bitAnd(unsignedCodes, Words::splat(0xff * place)));
    const Floats::Vec scale = place == 1 ? scale_ : Floats::mul(scale_, Floats::splat(1.0f / place));
    if constexpr (kHasOffsets || !kKeepsSignOfZero) return Floats::madd(code, scale, offset_);
    return Floats::mul(Floats::sub(code, Floats::splat(kZero * place)), scale);
  }

 private:
  static constexpr bool kHasOffsets = Reader::kFormat.hasOffsets;
  static constexpr float kZero = Reader::kFormat.unsignedZero();

  Floats::Vec scale_, offset_;
};

// A step of a panel that has been expanded. Its codes are as the kernel's instruction takes them.
template <int kFormatIndex>
class ExpandedReader {
 public:
  static constexpr QuantFormat kFormat = kQuantFormats[kFormatIndex];

  WW_INLINE ExpandedReader(const std::byte* panel, int row, std::size_t step)
      : lines_(panel + step * kFormat.expandedStepBytes() + 4 * row) {}

  WW_INLINE Floats::Vec scale(int group) const { return Floats::load(line<float>(kStepQuads + group)); }
  WW_INLINE Floats::Vec offset(int group) const { return scale(kFormat.stepGroups() + group); }
  WW_INLINE Words::Vec codes(int quad) const { return Words::load(line<std::uint32_t>(quad)); }
  WW_INLINE Words::Vec unsignedCodes(int quad) const { return codes(quad); }

 private:
  template <class Lane>
  WW_INLINE const Lane* line(int index) const {
    return reinterpret_cast<const Lane*>(lines_ + index * kLineBytes);
  }

  const std::byte* lines_;
};

}  // namespace
}  // namespace warpweft
