// What the planner has to know of an engine, as JSON. See `EngineDescription` in src/native/addon.ts.
#pragma once

#include <string>

#include "field.h"
#include "kernel_set.h"
#include "processor.h"

namespace warpweft {

inline std::string describe(const Microkernel& kernel, int index) {
  constexpr const char* kForms[] = {"broadcast", "indirect", "shifted", "dot", "stencil", "quantized", "expanded"};
  std::string json;
  const auto add = [&](const char* name, const std::string& value) { json = json + ",\"" + name + "\":" + value; };
  const auto text = [](const std::string& value) { return '"' + value + '"'; };
  const auto dtype = [&](DType value) { return text(Field::kDTypeNames[static_cast<int>(value)].text); };
  add("arithmetic", text(kernel.arithmetic));
  add("isa", text(kernel.isa));
  add("form", text(kForms[static_cast<int>(kernel.form)]));
  add("lhs", dtype(kernel.lhs));
  add("rhs", dtype(kernel.rhs));
  add("sum", dtype(kernel.sum));
  add("mr", std::to_string(kernel.mr));
  add("nr", std::to_string(kernel.nr));
  add("kr", std::to_string(kernel.kr));
  add("cyclesPerTerm", std::to_string(std::llround(kernel.cyclesPerTerm * 1e9)) + "e-9");  // whatever the locale
  add("exact", kernel.exact ? "true" : "false");
  return "{\"index\":" + std::to_string(index) + json + '}';
}

inline std::string describe(const KernelSet& kernels) {
  const Caches caches = measureCaches();
  std::string json = "{\"level1Bytes\":" + std::to_string(caches.level1Bytes) +
                     ",\"level2Bytes\":" + std::to_string(caches.level2Bytes) + ",\"kernels\":[";
  for (int i = 0; i < kernels.productCount; ++i) json += (i > 0 ? "," : "") + describe(kernels.products[i], i);
  return json + "]}";
}

}  // namespace warpweft
