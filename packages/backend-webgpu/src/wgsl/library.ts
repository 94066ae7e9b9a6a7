// What the kernel language has and WGSL lacks, as WGSL functions. A shader gets only those that it calls.
// A 64-bit integer of either sign is a vec2<u32>: the low word, then the high one.

/** WGSL's own `min` and `max` may ignore a NaN. */
const extremum = (op: string): string => `fn ${op}_f32(a: f32, b: f32) -> f32 {
  let magnitude = max(bitcast<u32>(a) & 0x7fffffffu, bitcast<u32>(b) & 0x7fffffffu);
  return select(${op}(a, b), bitcast<f32>(magnitude), magnitude > 0x7f800000u);
}`;

const LIBRARY = {
  min_f32: /* @__PURE__ */ extremum('min'),
  max_f32: /* @__PURE__ */ extremum('max'),

  // The conversion built in may flush subnormals, which are ordinary weights in float16.
  from_half: `fn from_half(half: u32) -> f32 {
  let magnitude = half & 0x7fffu;
  let subnormal = bitcast<u32>(f32(magnitude) * 0x1p-24f);
  let normal = (magnitude << 13u) + select(0x38000000u, 0x70000000u, magnitude >= 0x7c00u);
  return bitcast<f32>(select(normal, subnormal, magnitude < 0x400u) | ((half & 0x8000u) << 16u));
}`,

  // The conversion built in may round either way.
  to_half: `fn to_half(value: f32) -> u32 {
  let bits = bitcast<u32>(value);
  let magnitude = bits & 0x7fffffffu;
  let is_subnormal = magnitude < 0x38800000u;
  let significand = select(magnitude - 0x38000000u, (magnitude & 0x7fffffu) | 0x800000u, is_subnormal);
  let dropped = select(13u, min(126u - (magnitude >> 23u), 31u), is_subnormal);
  let rounded = (significand + (1u << (dropped - 1u)) - 1u + ((significand >> dropped) & 1u)) >> dropped;
  return select(min(rounded, 0x7c00u) | ((bits >> 16u) & 0x8000u), 0x7e00u, magnitude > 0x7f800000u);
}`,

  // The conversions built in stop at the last integer that f32 holds, and leave NaN open.
  saturate_i32: `fn saturate_i32(value: f32) -> i32 {
  let is_nan = (bitcast<u32>(value) & 0x7fffffffu) > 0x7f800000u;
  return select(select(i32(value), 0x7fffffffi, value >= 0x1p31f), 0i, is_nan);
}`,

  saturate_u32: `fn saturate_u32(value: f32) -> u32 {
  let is_negative_or_nan = bitcast<u32>(value) > 0x7f800000u;
  return select(select(u32(value), 0xffffffffu, value >= 0x1p32f), 0u, is_negative_or_nan);
}`,

  // The conversion built in may round twice. Here each half converts exactly, and only the sum rounds.
  nearest_to_u32: `fn nearest_to_u32(value: u32) -> f32 {
  return f32(value >> 16u) * 0x1p16f + f32(value & 0xffffu);
}`,

  nearest_to_i32: `fn nearest_to_i32(value: i32) -> f32 {
  return f32(value >> 16u) * 0x1p16f + f32(value & 0xffffi);
}`,

  extend_sign: `fn extend_sign(value: i32) -> vec2<u32> {
  return bitcast<vec2<u32>>(vec2(value, value >> 31u));
}`,

  add_64: `fn add_64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let low = a.x + b.x;
  return vec2(low, a.y + b.y + u32(low < a.x));
}`,

  mul_64: `fn mul_64(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> {
  let p = vec2(a.x & 0xffffu, a.x >> 16u);
  let q = vec2(b.x & 0xffffu, b.x >> 16u);
  let first = p.y * q.x + ((p.x * q.x) >> 16u);
  let second = p.x * q.y + (first & 0xffffu);
  return vec2(a.x * b.x, p.y * q.y + (first >> 16u) + (second >> 16u) + a.x * b.y + a.y * b.x);
}`,

  less_i64: `fn less_i64(a: vec2<u32>, b: vec2<u32>) -> bool {
  return select(i32(a.y) < i32(b.y), a.x < b.x, a.y == b.y);
}`,

  less_u64: `fn less_u64(a: vec2<u32>, b: vec2<u32>) -> bool {
  return select(a.y < b.y, a.x < b.x, a.y == b.y);
}`,
} as const;

const UNPACKING = {
  from_half: `fn from_half(half: u32) -> f32 {
  return unpack2x16float(half).x;
}`,
} as const;

/** The definitions of the functions that `code` calls. `unpacksHalves` says that the device's own conversion is exact. */
export function libraryFor(code: string, unpacksHalves: boolean): string[] {
  return Object.entries({ ...LIBRARY, ...(unpacksHalves && UNPACKING) }).flatMap(([name, definition]) =>
    code.includes(`${name}(`) ? definition : [],
  );
}
