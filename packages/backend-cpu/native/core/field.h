// Reads a job as src/native/encode.ts writes it: a tree of named fields. Nothing in it is trusted.
//
// A field is two numbers, the hash of its name and its value. A string's value is its hash. An object or a list has its
// hash negated, and for a value, how many of the numbers that follow are its members.
#pragma once

#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>

#include "basics.h"

namespace warpweft {

inline void require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

// No size, stride or offset is larger, so that sums of a few of them cannot overflow.
constexpr Index kMaxIndex = Index{1} << 56;

// The product of two values that are not negative, which must stay an index.
inline Index checkedProduct(Index left, Index right) {
  if (static_cast<double>(left) * static_cast<double>(right) > static_cast<double>(kMaxIndex)) {
    throw std::length_error("the sizes and strides are too large to address");
  }
  return left * right;
}

// A literal, and its 32-bit FNV-1a hash.
struct Name {
  template <std::size_t kSize>
  WW_INLINE constexpr Name(const char (&literal)[kSize]) : text(literal) {
    WW_UNROLL(32)
    for (std::size_t i = 0; i + 1 < kSize; ++i) hash = (hash ^ static_cast<std::uint8_t>(literal[i])) * 16777619u;
  }

  const char* text;
  std::uint32_t hash = 2166136261u;
};

class Field {
 public:
  // The first of those that lie from `words` to `end`.
  Field(const double* words, const double* end, const char* name) : words_(words), end_(end), name_(name) {}

  bool isGroup() const { return words_[0] < 0; }

  // An object's members.
  std::optional<Field> find(Name name) const {
    for (Field member : *this) {
      if (std::abs(member.words_[0]) == name.hash) return Field(member.words_, member.end_, name.text);
    }
    return std::nullopt;
  }
  Field operator[](Name name) const {
    if (const std::optional<Field> member = find(name)) return *member;
    Field(words_, end_, name.text).refuse("is missing");
  }

  // A list's items. A field is its own iterator.
  Field begin() const {
    if (!isGroup()) refuse("has no members");
    return {words_ + 2, after(), name_};
  }
  const double* end() const { return after(); }
  bool operator!=(const double* end) const { return end - words_ >= 2; }
  void operator++() { words_ = after(); }
  Field operator*() const { return *this; }

  double real() const {
    if (isGroup()) refuse("is not a number");
    return words_[1];
  }

  Index integer(Index min = -kMaxIndex, Index max = kMaxIndex) const {
    const double word = real();
    if (!(word >= static_cast<double>(min) && word <= static_cast<double>(max))) refuse("is out of range");
    return static_cast<Index>(word);
  }

  int below(int count) const { return static_cast<int>(integer(0, count - 1)); }
  bool flag() const { return below(2) == 1; }
  // The size of a block that lives in scratch memory.
  Index blockSize() const { return integer(1, Index{1} << 24); }

  bool is(Name name) const { return real() == name.hash; }

  // The place of a string among `names`.
  template <class Enum = int, std::size_t kCount>
  Enum choice(const Name (&names)[kCount]) const {
    for (std::size_t i = 0; i < kCount; ++i) {
      if (is(names[i])) return static_cast<Enum>(i);
    }
    refuse("has an unknown value");
  }

  DType dtype() const { return choice<DType>(kDTypeNames); }

  static constexpr Name kDTypeNames[kDTypeCount] = {
      "float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64", "complex128", "int8",
      "int16",   "int32",   "int64",   "uint8",    "uint16",        "uint32",      "uint64",    "bool"};

 private:
  const double* after() const {
    if (!isGroup()) return words_ + 2;
    if (!(words_[1] >= 0 && words_[1] <= static_cast<double>(end_ - words_ - 2))) refuse("is cut short");
    return words_ + 2 + static_cast<Index>(words_[1]);
  }

  [[noreturn]] WW_NOINLINE void refuse(const char* problem) const {
    throw std::invalid_argument(std::string("the field '") + name_ + "' " + problem);
  }

  const double *words_, *end_;
  const char* name_;
};

}  // namespace warpweft
