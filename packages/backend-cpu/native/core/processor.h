// What this processor can do, asked at run time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernel_set.h"

namespace warpweft {

// Of one core.
struct Caches {
  Index level1Bytes = 32 << 10;
  Index level2Bytes = 512 << 10;
};

Caches measureCaches();

// On macOS and Windows, the physical cores, less the efficiency cores. Elsewhere, or if the system does not say, 0.
int performanceCores();

// The instruction sets that run here, from "portable" to the best.
std::vector<std::string> availableIsas();

// Throws std::invalid_argument for one that is not available.
std::unique_ptr<KernelSet> kernelsFor(const std::string& isa);

}  // namespace warpweft
