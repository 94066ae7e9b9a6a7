// Efficiency cores are several times slower than the others, which would wait for them at the end of every job.
#include "processor.h"

#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(_WIN32)
#include <windows.h>

#include <map>
#endif

namespace warpweft {

#if defined(__APPLE__)

int performanceCores() {
  const auto read = [](const std::string& name, auto& value) {
    std::size_t size = sizeof value;
    return sysctlbyname(name.c_str(), &value, &size, nullptr, 0) == 0;
  };
  // Levels go from the fastest down. Before macOS 12 there are none.
  int total = 0, cores = 0;
  for (std::string level = "hw.perflevel0"; read(level + ".physicalcpu", cores); ++level.back()) {
    char name[32] = {};
    if (total == 0 || (read(level + ".name", name) && std::string(name) != "Efficiency")) total += cores;
  }
  if (total == 0) read("hw.physicalcpu", total);
  return total;
}

#elif defined(_WIN32)

int performanceCores() {
  using Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;
  DWORD bytes = 0;
  GetLogicalProcessorInformationEx(RelationProcessorCore, nullptr, &bytes);
  std::vector<char> records(bytes);
  if (!GetLogicalProcessorInformationEx(RelationProcessorCore, reinterpret_cast<Record*>(records.data()), &bytes)) {
    return 0;
  }
  std::map<int, int> coresByClass;  // a higher class is faster
  for (DWORD offset = 0; offset < bytes;) {
    const Record& core = *reinterpret_cast<const Record*>(&records[offset]);
    ++coresByClass[core.Processor.EfficiencyClass];
    offset += core.Size;
  }
  return coresByClass.empty() ? 0 : coresByClass.rbegin()->second;
}

#else

int performanceCores() { return 0; }

#endif

}  // namespace warpweft
