// What a compiled kernel and the simulator know of each other. Every kernel is compiled with this, so it includes
// nothing, and its functions are defined once, in the simulator.
#pragma once

#pragma GCC visibility push(default)

namespace metal_sim {

struct Position {
  unsigned x, y, z;
};

struct ThreadPlace {
  unsigned thread, lane, simdgroup;
  Position threadgroup, threadgroups;
};

struct ThreadgroupArray {
  const char* name;
  void* data;
  unsigned length, elementBytes;
};

// A kernel's library exports one of these, as metal_sim_kernel.
struct Kernel {
  void (*run)(const ThreadPlace& place, void* const* buffers);
  // Ends with a null name.
  const ThreadgroupArray* arrays;
};

// One thread's share of an 8 x 8 matrix.
using MatrixShare = float[2];

// Threads meet in these. `line` tells one call in the source from another.
void barrier(bool ordersThreadgroupMemory, int line);
unsigned shuffleXor(unsigned value, unsigned mask, int line);
void loadMatrix(MatrixShare& matrix, const float* source, unsigned long pitch, bool transposed, int line);
void storeMatrix(const MatrixShare& matrix, float* target, unsigned long pitch, bool transposed, int line);
void multiplyMatrices(MatrixShare& d, const MatrixShare& a, const MatrixShare& b, const MatrixShare& c, int line);

}  // namespace metal_sim

namespace metal {

struct half {
  explicit half(float value);
  explicit operator float() const;
  unsigned short bits;
};

float fabs(float x);
float exp2(float x);
float sqrt(float x);
float fma(float a, float b, float c);
int min(int a, int b);
int max(int a, int b);
unsigned min(unsigned a, unsigned b);
unsigned max(unsigned a, unsigned b);
long min(long a, long b);
long max(long a, long b);
unsigned long min(unsigned long a, unsigned long b);
unsigned long max(unsigned long a, unsigned long b);

}  // namespace metal

#pragma GCC visibility pop
