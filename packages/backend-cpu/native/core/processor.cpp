#include "processor.h"

#include <fstream>
#include <stdexcept>

#if defined(__x86_64__) || defined(_M_X64)
#define WW_X86
#ifdef _MSC_VER
#include <intrin.h>
#else
#include <cpuid.h>
#endif
#elif defined(__aarch64__) || defined(_M_ARM64)
#define WW_ARM
#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#elif defined(_WIN32)
#include <windows.h>
#endif
#endif

namespace warpweft {
namespace {

// Each builds on those before it. An extension has no name: it comes with the set before it, if the processor has it.
struct Level {
  const char* name;
  bool isPresent;
  void (*addKernels)(KernelSet&);
};

#if defined(WW_X86)

struct Registers {
  unsigned eax, ebx, ecx, edx;
};

Registers cpuid(unsigned leaf, unsigned subleaf = 0) {
  Registers r{};
#ifdef _MSC_VER
  __cpuid(reinterpret_cast<int*>(&r), static_cast<int>(leaf & 0x80000000));
  if (leaf > r.eax) return {};
  __cpuidex(reinterpret_cast<int*>(&r), static_cast<int>(leaf), static_cast<int>(subleaf));
#else
  __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
#endif
  return r;
}

// Which registers the operating system saves.
unsigned savedState() {
#ifdef _MSC_VER
  return static_cast<unsigned>(_xgetbv(0));
#else
  unsigned low, high;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
#endif
}

template <class... Bits>
bool hasAll(unsigned word, Bits... bits) {
  return ((word >> bits & 1) && ...);
}

std::vector<Level> vectorLevels() {
  constexpr int kFma = 12, kOsSaves = 27, kAvx = 28, kF16c = 29;                           // leaf 1, ecx
  constexpr int kAvx2 = 5, kAvx512F = 16, kAvx512Dq = 17, kAvx512Bw = 30, kAvx512Vl = 31;  // leaf 7, ebx
  constexpr int kAvx512Vnni = 11;                                                          // leaf 7, ecx
  [[maybe_unused]] constexpr int kAvxVnni = 4;                                             // leaf 7.1, eax
  constexpr int kAvx512Bf16 = 5;                                                           // likewise
  constexpr unsigned kAmd = 0x68747541;                                                    // leaf 0, ebx
#ifdef WARPWEFT_X86_INTRINSICS
  constexpr bool kEmulated = true;
#else
  constexpr bool kEmulated = false;
#endif
  const Registers extended = cpuid(7), further = extended.eax >= 1 ? cpuid(7, 1) : Registers{};
  const bool avx2 =
      hasAll(cpuid(1).ecx, kFma, kOsSaves, kAvx, kF16c) && hasAll(savedState(), 1, 2) && hasAll(extended.ebx, kAvx2);
  const bool avx512 =
      avx2 && hasAll(savedState(), 5, 6, 7) && hasAll(extended.ebx, kAvx512F, kAvx512Dq, kAvx512Bw, kAvx512Vl);
  return {
      {"avx2", avx2, &addAvx2Kernels},
      {nullptr, avx2, &addAvx2QuantizedKernels},
#ifdef WARPWEFT_AVX_VNNI
      {nullptr, kEmulated || hasAll(further.eax, kAvxVnni), &addAvxVnniKernels},
#endif
      {"avx512", avx512 || (kEmulated && avx2), &addAvx512Kernels},
      {nullptr, kEmulated || hasAll(extended.ecx, kAvx512Vnni), &addAvx512VnniKernels},
      // Twice as fast as float32 on Zen 4 and 5, and half as fast on Intel's Sapphire Rapids.
      {nullptr, kEmulated || (hasAll(further.eax, kAvx512Bf16) && cpuid(0).ebx == kAmd), &addAvx512Bf16Kernels},
  };
}

void readCaches(Caches& caches) {
  for (unsigned leaf : {4u, 0x8000001du}) {  // Intel's, then AMD's
    for (unsigned index = 0; index < 16; ++index) {
      const Registers r = cpuid(leaf, index);
      const unsigned type = r.eax & 31, level = r.eax >> 5 & 7;
      if (type == 0) break;
      const Index bytes = Index{(r.ebx >> 22) + 1} * ((r.ebx >> 12 & 0x3ff) + 1) * ((r.ebx & 0xfff) + 1) * (r.ecx + 1);
      if (level == 1 && type == 1) caches.level1Bytes = bytes;
      if (level == 2) caches.level2Bytes = bytes;
    }
  }
}

#else

#if defined(WW_ARM) && defined(__APPLE__)

Index systemValue(const char* name, Index otherwise) {
  std::int64_t value = 0;
  std::size_t size = sizeof value;
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value > 0 ? value : otherwise;
}

void readCaches(Caches& caches) {
  caches.level1Bytes = systemValue("hw.perflevel0.l1dcachesize", caches.level1Bytes);
  caches.level2Bytes =
      systemValue("hw.perflevel0.l2cachesize", caches.level2Bytes) / systemValue("hw.perflevel0.cpusperl2", 1);
}

#else

void readCaches(Caches& caches) {
  for (int index = 0; index < 4; ++index) {
    const std::string directory = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int level = 0;
    std::string type;
    Index kibibytes = 0;
    std::ifstream(directory + "/level") >> level;
    std::ifstream(directory + "/type") >> type;
    std::ifstream(directory + "/size") >> kibibytes;
    if (kibibytes > 0 && level == 1 && type == "Data") caches.level1Bytes = kibibytes << 10;
    if (kibibytes > 0 && level == 2) caches.level2Bytes = kibibytes << 10;
  }
}

#endif

#if defined(WW_ARM)

bool hasDotProduct() {
#if defined(__APPLE__)
  return systemValue("hw.optional.arm.FEAT_DotProd", 0) != 0;
#elif defined(__linux__)
  constexpr unsigned long kAsimdDp = 1 << 20;
  return (getauxval(AT_HWCAP) & kAsimdDp) != 0;
#elif defined(_WIN32)
  return IsProcessorFeaturePresent(PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE);
#else
  return false;
#endif
}

#if defined(WARPWEFT_NEON_I8MM) && defined(__linux__)

// On Apple's and Qualcomm's cores, the matrix instructions multiply bytes no faster than dot products do, and on
// Apple's, bfloat16 slower than float32. Those are the cores that macOS and Windows run on.
std::vector<Level> matrixLevels() {
  constexpr int kI8mm = 13, kBf16 = 14;
  constexpr std::uint64_t kQualcomm = 0x51, kApple = 0x61;
  std::uint64_t identity = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> std::hex >> identity;
  const std::uint64_t maker = identity >> 24 & 0xff, features = maker == kApple ? 0 : getauxval(AT_HWCAP2);
  return {{nullptr, (features >> kI8mm & 1) && hasDotProduct() && maker != kQualcomm, &addNeonI8mmKernels},
          {nullptr, (features >> kBf16 & 1) != 0, &addNeonBf16Kernels}};
}

#else

std::vector<Level> matrixLevels() { return {}; }

#endif

std::vector<Level> vectorLevels() {
  std::vector<Level> all = matrixLevels();
  all.insert(all.begin(), {{"neon", true, &addNeonKernels}, {nullptr, hasDotProduct(), &addNeonDotKernels}});
  return all;
}

#else

std::vector<Level> vectorLevels() { return {}; }

#endif
#endif

std::vector<Level> levels() {
  std::vector<Level> all = vectorLevels();
  all.insert(all.begin(), {"portable", true, &addPortableKernels});
  return all;
}

}  // namespace

Caches measureCaches() {
  Caches caches;
  readCaches(caches);
  return caches;
}

std::vector<std::string> availableIsas() {
  std::vector<std::string> names;
  for (const Level& level : levels()) {
    if (level.name && level.isPresent) names.push_back(level.name);
  }
  return names;
}

std::unique_ptr<KernelSet> kernelsFor(const std::string& isa) {
  auto set = std::make_unique<KernelSet>();
  addCasts(*set);
  bool isReached = false;
  for (const Level& level : levels()) {
    if (level.name && (isReached || !level.isPresent)) break;
    if (level.isPresent) level.addKernels(*set);
    if (level.name) isReached = isa == level.name;
  }
  if (!isReached) throw std::invalid_argument("this processor lacks that instruction set");
  return set;
}

}  // namespace warpweft
