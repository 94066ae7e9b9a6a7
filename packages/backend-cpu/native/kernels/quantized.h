// The microkernels for quantised weights: a few rows of x, broadcast, times vectors along the rows of a panel. One loop
// serves every format. A reader gives it a step of the weights, and an arithmetic adds that step to c. See Call.
//
// The sums stay in c, in the first-level cache. That costs a load and a store for every 32 terms, on ports that are
// idle, and leaves all the registers to the step.
#pragma once

#include <utility>

#include "round.h"

namespace warpweft {
namespace {

// Calls body(row, vector) for each sum of a tile.
template <int kRows, int kVectors, class Body>
WW_INLINE void forEachSum(const Body& body) {
  WW_UNROLL(8)
  for (int i = 0; i < kRows; ++i) {
    WW_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) body(i, v);
  }
}

WW_INLINE float* sumsAt(const Call& call, int row, int vector) {
  return reinterpret_cast<float*>(call.c + row * call.cPitch) + vector * Floats::kLanes;
}

// Float x times the widened weights.
struct WidenedSteps {
  static constexpr const char* kName = "f32";
  static constexpr DType kLhs = DType::float32;
  static constexpr int kTermsPerLane = 1;
  static constexpr auto kRound = nullptr;

  template <class Reader, int kRows, int kVectors, class ReaderOf>
  static WW_INLINE void add(const ReaderOf& readerOf, const Call& call, Index step) {
    const std::byte* x = call.a + step * kStepDepth * sizeof(float);
    // One vector at a time, with enough sums to hide the latency of adding.
    constexpr int kChains = 4 / kRows;
    WW_UNROLL(1)
    for (int v = 0; v < kVectors; ++v) {
      const Reader reader = readerOf(v);
      Floats::Vec sums[kRows][kChains];
      forEachSum<kRows, kChains>([&](int i, int chain) { sums[i][chain] = Floats::zero(); });
      WW_UNROLL(2)
      for (int group = 0; group < Reader::kGroups; ++group) {
        const GroupWeights<Reader, false> weights(reader, group);
        WW_UNROLL(8)
        for (int quad = group * Reader::kGroupQuads; quad < (group + 1) * Reader::kGroupQuads; ++quad) {
          const Words::Vec codes = reader.unsignedCodes(quad);
          forEachSum<kRows, 4>([&](int i, int byte) {
            const float element = reinterpret_cast<const float*>(x + i * call.aPitch)[4 * quad + byte];
            Floats::Vec& sum = sums[i][byte % kChains];
            sum = Floats::madd(Floats::splat(element), weights.at(codes, byte), sum);
          });
        }
      }
      forEachSum<kRows, kChains>([&](int i, int chain) {
        if (chain > 0) sums[i][0] = Floats::add(sums[i][0], sums[i][chain]);
        if (chain == kChains - 1)
          Floats::store(sumsAt(call, i, v), Floats::add(Floats::load(sumsAt(call, i, v)), sums[i][0]));
      });
    }
  }
};

WW_INLINE Words::Vec splatQuad(const std::int8_t* x, int quad) {
  std::uint32_t bytes;
  std::memcpy(&bytes, x + 4 * quad, sizeof bytes);
  return Words::splat(bytes);
}

// A Dot's `add` multiplies the four codes in each lane by a quad of x, and adds that to a partial sum. After a run of
// quads, `end` adds that to a 32-bit sum. Here the partial sums have 32 bits already.
struct WideDot {
  // Whether it takes 8-bit codes with their signs.
  static constexpr bool kTakesSigned = false;
  static constexpr bool kStartsInPairs = false;

  static WW_INLINE void arrange(Words::Vec (&)[kStepQuads]) {}
  static constexpr int runOf(const QuantFormat&) { return kStepQuads; }
  static WW_INLINE Words::Vec end(Words::Vec, Words::Vec partial) { return partial; }
};

template <class Instruction>
struct VnniDot : WideDot {
  template <bool kIsSigned>
  static WW_INLINE Words::Vec add(Words::Vec sum, Words::Vec codes, const std::int8_t* x, int quad) {
    return Instruction::add(sum, codes, splatQuad(x, quad));
  }
};

// Rounded x times the codes, in integers for each group.
template <class Dot>
struct RoundedSteps {
  static constexpr const char* kName = "i8";
  static constexpr DType kLhs = DType::int8;
  static constexpr int kTermsPerLane = 4;
  static constexpr auto kRound = &roundSteps<Dot::kStartsInPairs>;

  static constexpr bool isSigned(const QuantFormat& format) { return format.bits() == 8 && Dot::kTakesSigned; }
  static constexpr int runOf(const QuantFormat& format) {
    return Dot::runOf(format) < format.groupLength / 4 ? Dot::runOf(format) : format.groupLength / 4;
  }

  // The first format that is the same once it is expanded, and whose kernel this one can share.
  static constexpr int twinOf(int index, int first = 0) {
    const QuantFormat &one = kQuantFormats[index], &other = kQuantFormats[first];
    const bool isSame = one.groupLength == other.groupLength && one.hasOffsets == other.hasOffsets &&
                        isSigned(one) == isSigned(other) && runOf(one) == runOf(other);
    return isSame ? first : twinOf(index, first + 1);
  }

  template <class Reader>
  static WW_INLINE Words::Vec codesOf(const Reader& reader, int quad) {
    return isSigned(Reader::kFormat) ? reader.codes(quad) : reader.unsignedCodes(quad);
  }

  template <int kFormatIndex>
  static void expand(const std::byte* panel, Range steps, std::byte* to) {
    constexpr QuantFormat kFormat = kQuantFormats[kFormatIndex];
    for (Index step = steps.begin; step < steps.end; ++step, to += kFormat.expandedStepBytes()) {
      for (int row = 0; row < kPanelRows; row += Words::kLanes) {
        const StepReader<kFormatIndex> reader(panel, row, static_cast<std::size_t>(step));
        Words::Vec codes[kStepQuads];
        WW_UNROLL(8)
        for (int quad = 0; quad < kStepQuads; ++quad) codes[quad] = codesOf(reader, quad);
        Dot::arrange(codes);
        WW_UNROLL(8)
        for (int quad = 0; quad < kStepQuads; ++quad)
          Words::store(reinterpret_cast<std::uint32_t*>(to) + quad * kPanelRows + row, codes[quad]);
        float* const factors = reinterpret_cast<float*>(to) + kStepQuads * kPanelRows + row;
        for (int group = 0; group < kFormat.stepGroups(); ++group) {
          Floats::store(factors + group * kPanelRows, reader.scale(group));
          if constexpr (kFormat.hasOffsets)
            Floats::store(factors + (kFormat.stepGroups() + group) * kPanelRows, reader.offset(group));
        }
      }
    }
  }

  template <class Reader, int kRows, int kVectors, class ReaderOf>
  static WW_INLINE void add(const ReaderOf& readerOf, const Call& call, Index step) {
    constexpr QuantFormat kFormat = Reader::kFormat;
    constexpr int kGroups = kFormat.stepGroups(), kQuads = kStepQuads / kGroups, kRun = runOf(kFormat);
    constexpr bool kIsSigned = isSigned(kFormat), kHasOffsets = kFormat.hasOffsets;
    static_assert(kRun == kQuads || kHasOffsets || kIsSigned, "a start must be that of a whole group");
    const RoundedStep* x = reinterpret_cast<const RoundedStep*>(call.a) + step * kRows;

    WW_UNROLL(2)
    for (int group = 0; group < kGroups; ++group) {
      Words::Vec dots[kRows][kVectors], partials[kRows][kVectors];
      forEachSum<kRows, kVectors>([&](int i, int v) { dots[i][v] = Words::zero(); });
      WW_UNROLL(8)
      for (int quad = group * kQuads; quad < (group + 1) * kQuads; ++quad) {
        Words::Vec codes[kVectors];
        WW_UNROLL(4)
        for (int v = 0; v < kVectors; ++v) codes[v] = codesOf(readerOf(v), quad);
        forEachSum<kRows, kVectors>([&](int i, int v) {
          if (quad % kRun == 0) partials[i][v] = Words::splat(kHasOffsets || kIsSigned ? 0 : x[i].sums[group]);
          partials[i][v] = Dot::template add<kIsSigned>(partials[i][v], codes[v], x[i].codes, quad);
          if (quad % kRun == kRun - 1) dots[i][v] = Dot::end(dots[i][v], partials[i][v]);
        });
      }
      addScaled<Reader>(dots, readerOf, x, group, call);
    }
  }

  template <class Reader, int kRows, int kVectors, class ReaderOf>
  static WW_INLINE void addScaled(const Words::Vec (&dots)[kRows][kVectors], const ReaderOf& readerOf,
                                  const RoundedStep* x, int group, const Call& call) {
    constexpr bool kHasOffsets = Reader::kFormat.hasOffsets;
    Floats::Vec scales[kVectors], offsets[kVectors];
    WW_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      scales[v] = readerOf(v).scale(group);
      if constexpr (kHasOffsets) offsets[v] = readerOf(v).offset(group);
    }
    WW_UNROLL(8)
    for (int i = 0; i < kRows; ++i) {
      const Floats::Vec scale = Floats::splat(x[i].scale), sum = Floats::splat(bitCast<float>(x[i].sums[group]));
      WW_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) {
        Floats::Vec dot = Floats::mul(Words::toFloats(dots[i][v]), scales[v]);
        if constexpr (kHasOffsets) dot = Floats::madd(offsets[v], sum, dot);
        Floats::store(sumsAt(call, i, v), Floats::madd(dot, scale, Floats::load(sumsAt(call, i, v))));
      }
    }
  }
};

template <class Arithmetic, class Reader, int kPanels, int kRows>
void multiplyQuantized(const Call& given) {
  constexpr int kVectors = kPanels * kPanelRows / Floats::kLanes;
  const Call call = given;
  // The last panel stands in for those that are missing.
  const std::byte* panels[kPanels] = {call.b};
  for (int p = 1; p < kPanels; ++p) panels[p] = panels[p - 1] + (p * kPanelRows < call.columns ? call.bPanel : 0);
  std::uintptr_t ahead = call.ahead.address;
  for (Index step = 0; step < call.depth / kStepDepth; ++step, ahead += call.ahead.step) {
    for (Index line = 0; line < call.ahead.step; line += kCacheLineBytes) {
      for (int p = 0; p < kPanels; ++p) prefetch<CacheLevel::second>(ahead + line + p * call.ahead.panelStep);
    }
    const auto readerOf = [&](unsigned vector) {
      const unsigned row = vector * Floats::kLanes;
      return Reader(panels[kPanels > 1 ? row / kPanelRows : 0], row % kPanelRows, static_cast<std::size_t>(step));
    };
    Arithmetic::template add<Reader, kRows, kVectors>(readerOf, call, step);
  }
}

template <class Arithmetic, Form kForm, int kPanels, int kRows, int... kFormats>
void multiplyAnyFormat(const Call& call) {
  using Function = void (*)(const Call&);
  if constexpr (kForm == Form::expanded) {
    static constexpr Function kByFormat[] = {
        &multiplyQuantized<Arithmetic, ExpandedReader<Arithmetic::twinOf(kFormats)>, kPanels, kRows>...};
    kByFormat[call.format](call);
  } else {
    static constexpr Function kByFormat[] = {&multiplyQuantized<Arithmetic, StepReader<kFormats>, kPanels, kRows>...};
    kByFormat[call.format](call);
  }
}

// The functions for kRows rows, and for the powers of two below that.
template <class Arithmetic, Form kForm, int kRows, int kPanels, int... kFormats>
void addFunctions(Microkernel& kernel, std::integer_sequence<int, kFormats...> formats) {
  kernel.byRows[kRows - 1] = &multiplyAnyFormat<Arithmetic, kForm, kPanels, kRows, kFormats...>;
  if constexpr (kRows > 1) {
    addFunctions<Arithmetic, kForm, (kRows > 4 ? 4 : kRows > 2 ? 2 : 1), kPanels>(kernel, formats);
  } else if constexpr (kForm == Form::expanded) {
    ((kernel.quantized.expand[kFormats] = &Arithmetic::template expand<kFormats>), ...);
  }
}

template <class Arithmetic, Form kForm, int kMr, int kPanels>
void addQuantizedKernel(KernelSet& set, const char* isa) {
  Microkernel kernel{};
  kernel.arithmetic = Arithmetic::kName;
  kernel.isa = isa;
  kernel.form = kForm;
  kernel.lhs = Arithmetic::kLhs;
  kernel.rhs = DType::uint8;
  kernel.sum = DType::float32;
  kernel.mr = kMr;
  kernel.nr = kPanels * kPanelRows;
  kernel.kr = kStepDepth;
  kernel.cyclesPerTerm = 1.0 / (Floats::kLanes * Arithmetic::kTermsPerLane);
  kernel.quantized.round = Arithmetic::kRound;
  addFunctions<Arithmetic, kForm, kMr, kPanels>(kernel, std::make_integer_sequence<int, kQuantFormatCount>{});
  set.add(kernel);
}

}  // namespace
}  // namespace warpweft
