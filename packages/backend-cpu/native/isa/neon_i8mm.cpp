// Arm's 8-bit matrix instructions, each of which multiplies 2 × 8 by 8 × 2.
#include "../simd/neon.h"

#include "../kernels/mmla.h"
#include "../kernels/quantized.h"

namespace warpweft {
namespace {

// A vector of expanded weights is eight codes of each of two rows.
struct Octets : WideDot {
  static constexpr bool kTakesSigned = true;

  static WW_INLINE void arrange(uint32x4_t (&codes)[kStepQuads]) {
    WW_UNROLL(4)
    for (int quad = 0; quad < kStepQuads; quad += 2) {
      const uint32x4_t first = codes[quad], second = codes[quad + 1];
      codes[quad] = vzip1q_u32(first, second);
      codes[quad + 1] = vzip2q_u32(first, second);
    }
  }
};

struct MatrixSteps : RoundedSteps<Octets> {
  template <class Reader, int kRows, int kVectors, class ReaderOf>
  static WW_INLINE void add(const ReaderOf& readerOf, const Call& call, Index step) {
    constexpr int kGroups = Reader::kFormat.stepGroups(), kOctets = kStepQuads / 2 / kGroups;
    constexpr bool kStartsFromZero = Reader::kFormat.hasOffsets || isSigned(Reader::kFormat);
    const RoundedStep* x = reinterpret_cast<const RoundedStep*>(call.a) + step * kRows;
    WW_UNROLL(2)
    for (int group = 0; group < kGroups; ++group) {
      // A lone row is paired with itself. For even i, squares[i + half] is rows i and i + 1 by half a vector.
      constexpr int kPairedRows = kRows + kRows % 2;
      const auto rowOf = [&](int i) { return x + (i < kRows ? i : kRows - 1); };
      int32x4_t squares[kPairedRows][kVectors];
      forEachSum<kPairedRows, kVectors>([&](int i, int v) {
        const auto start = [&](int row) { return vdup_n_u32(kStartsFromZero ? 0 : rowOf(row)->sums[group]); };
        squares[i][v] = vreinterpretq_s32_u32(vcombine_u32(start(i & ~1), start(i | 1)));
      });
      WW_UNROLL(4)
      for (int octet = group * kOctets; octet < (group + 1) * kOctets; ++octet) {
        forEachSum<kVectors, kPairedRows>([&](int v, int i) {
          const int8x16_t pair =
              vcombine_s8(vld1_s8(rowOf(i & ~1)->codes + 8 * octet), vld1_s8(rowOf(i | 1)->codes + 8 * octet));
          squares[i][v] = vmmlaq_s32(squares[i][v], pair, vreinterpretq_s8_u32(readerOf(v).codes(2 * octet + i % 2)));
        });
      }
      uint32x4_t dots[kRows][kVectors];
      forEachSum<kRows, kVectors>([&](int i, int v) {
        const uint64x2_t left = vreinterpretq_u64_s32(squares[i & ~1][v]),
                         right = vreinterpretq_u64_s32(squares[i | 1][v]);
        dots[i][v] = vreinterpretq_u32_u64(i % 2 ? vzip2q_u64(left, right) : vzip1q_u64(left, right));
      });
      addScaled<Reader>(dots, readerOf, x, group, call);
    }
  }
};

template <class Byte>
struct ByteMatrices : Plain<std::uint32_t> {
  using Operand = Byte;
  static constexpr int kKr = 8;

  static WW_INLINE Vec madd(uint8x16_t a, uint8x16_t b, Vec sum) {
    if constexpr (std::is_unsigned_v<Byte>) return vmmlaq_u32(sum, a, b);
    return vreinterpretq_u32_s32(
        vmmlaq_s32(vreinterpretq_s32_u32(sum), vreinterpretq_s8_u8(a), vreinterpretq_s8_u8(b)));
  }
};

template <class Byte, Form... kForms>
void addByteKernels(KernelSet& set, const char* arithmetic) {
  (set.add(panelKernel<ByteMatrices<Byte>, std::uint32_t, MmlaKernel<ByteMatrices<Byte>, kForms>>(
       arithmetic, "neoni8mm", std::make_integer_sequence<int, 6>{})),
   ...);
}

}  // namespace

void addNeonI8mmKernels(KernelSet& set) {
  addByteKernels<std::int8_t, Form::broadcast, Form::shifted>(set, "i8");
  addByteKernels<std::uint8_t, Form::broadcast, Form::shifted>(set, "u8");
  addQuantizedKernel<MatrixSteps, Form::expanded, 4, 1>(set, "neoni8mm");
}

}  // namespace warpweft
