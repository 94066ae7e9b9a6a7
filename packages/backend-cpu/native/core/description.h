// What the planner has to know of an engine, as JSON. See `EngineDescription` in src/native/addon.ts.
#pragma once

#include <string>

#include "kernel_set.h"
#include "processor.h"

namespace warpweft {

inline std::string describeProduct(const Microkernel& kernel) {
  std::string text = std::string("[\"") + kernel.arithmetic + "\",\"" + kernel.isa + '"';
  for (int value : {static_cast<int>(kernel.form), static_cast<int>(kernel.lhs), static_cast<int>(kernel.rhs),
                    static_cast<int>(kernel.sum), kernel.mr, kernel.nr, kernel.kr, static_cast<int>(kernel.exact)}) {
    text += ',' + std::to_string(value);
  }
  return text + ']';
}

inline std::string describe(const KernelSet& kernels) {
  const Caches caches = measureCaches();
  std::string text = "{\"level1Bytes\":" + std::to_string(caches.level1Bytes) +
                     ",\"level2Bytes\":" + std::to_string(caches.level2Bytes) + ",\"products\":[";
  for (int i = 0; i < kernels.productCount; ++i) text += (i > 0 ? "," : "") + describeProduct(kernels.products[i]);
  return text + "]}";
}

}  // namespace warpweft
