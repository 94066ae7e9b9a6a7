// Binds an addon's Node-API calls to the program that loads it, whatever its name: Node, Electron, Bun or Deno.
// An import library would name node.exe, and in another host Windows would load that file as a second runtime.
//
// A call of an imported function f goes through the pointer __imp_f, which is defined here and set as the addon loads.
#include <windows.h>

namespace {

FARPROC findInHost(const char* name) {
  const HMODULE library = GetModuleHandleA("libnode.dll");  // where Node is embedded
  return GetProcAddress(library ? library : GetModuleHandleA(nullptr), name);
}

}  // namespace

#define WW_IMPORT(name) FARPROC __imp_##name = findInHost(#name);

extern "C" {
#include "node_api_functions.inc"
}
