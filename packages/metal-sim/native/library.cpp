// The functions that include/metal_sim.h promises to kernels.
#include <algorithm>
#include <cmath>

#include "dispatch.h"

namespace metal_sim {
namespace {

Stop matrixAccess(Stop::Kind kind, const float* address, unsigned long pitch, bool transposed, int line) {
  Stop stop{kind, line};
  stop.address = const_cast<float*>(address);
  stop.pitch = pitch;
  stop.transposed = transposed;
  return stop;
}

}  // namespace

void barrier(bool ordersThreadgroupMemory, int line) {
  Dispatch::current().meet({Stop::kBarrier, line, ordersThreadgroupMemory});
}

unsigned shuffleXor(unsigned value, unsigned mask, int line) {
  Stop stop{Stop::kShuffle, line};
  stop.value = value;
  stop.mask = mask;
  return Dispatch::current().meet(stop).value;
}

void loadMatrix(MatrixShare& matrix, const float* source, unsigned long pitch, bool transposed, int line) {
  Stop stop = matrixAccess(Stop::kLoadMatrix, source, pitch, transposed, line);
  stop.output = matrix;
  Dispatch::current().meet(stop);
}

void storeMatrix(const MatrixShare& matrix, float* target, unsigned long pitch, bool transposed, int line) {
  Stop stop = matrixAccess(Stop::kStoreMatrix, target, pitch, transposed, line);
  stop.inputs = {matrix};
  Dispatch::current().meet(stop);
}

void multiplyMatrices(MatrixShare& d, const MatrixShare& a, const MatrixShare& b, const MatrixShare& c, int line) {
  Stop stop{Stop::kMultiplyMatrices, line};
  stop.output = d;
  stop.inputs = {a, b, c};
  Dispatch::current().meet(stop);
}

}  // namespace metal_sim

namespace metal {

// Not every C++ compiler has a 16-bit float. A half is a whole number of steps of 2^(exponent - 10), and counting
// those steps on from the exponent's first code also serves subnormals, and a rounding up to the next exponent.
half::half(float value) {
  constexpr int kInfinity = 0x7c00, kNaN = 0x7e00;
  const float magnitude = std::min(std::fabs(value), 65536.0f);
  const int exponent = magnitude >= 0x1p-14f ? std::ilogb(magnitude) : -14;
  const float code = (exponent + 14) * 1024 + std::nearbyint(std::ldexp(magnitude, 10 - exponent));
  bits = (std::isnan(value) ? kNaN : std::min(int(code), kInfinity)) | std::signbit(value) << 15;
}

half::operator float() const {
  const int field = bits >> 10 & 31, fraction = bits & 1023;
  const float finite = std::ldexp(float(field > 0 ? 1024 + fraction : fraction), std::max(field, 1) - 25);
  return std::copysign(field < 31 ? finite : fraction ? NAN : INFINITY, bits >> 15 ? -1.0f : 1.0f);
}

float fabs(float x) { return std::fabs(x); }
float exp2(float x) { return std::exp2(x); }
float sqrt(float x) { return std::sqrt(x); }
float fma(float a, float b, float c) { return std::fma(a, b, c); }
int min(int a, int b) { return std::min(a, b); }
int max(int a, int b) { return std::max(a, b); }
unsigned min(unsigned a, unsigned b) { return std::min(a, b); }
unsigned max(unsigned a, unsigned b) { return std::max(a, b); }
long min(long a, long b) { return std::min(a, b); }
long max(long a, long b) { return std::max(a, b); }
unsigned long min(unsigned long a, unsigned long b) { return std::min(a, b); }
unsigned long max(unsigned long a, unsigned long b) { return std::max(a, b); }

}  // namespace metal
