// zig links its C++ library into each addon. Half of that would be the demangler, which serves only to name an uncaught
// exception as the process ends. With this in its place, that name is printed mangled.
#include <cstddef>

extern "C" char* __cxa_demangle(const char*, char*, std::size_t*, int* status) {
  if (status) *status = -2;
  return nullptr;
}
