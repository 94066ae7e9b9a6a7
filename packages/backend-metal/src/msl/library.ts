// Functions that printed kernels call. Metal leaves the conversion of a float that an integer cannot hold undefined,
// and its min and max pass over a NaN.

interface IntegerRange {
  /** As floats: the least value, and the power of two just above the greatest. */
  readonly from: string;
  readonly below: string;
  readonly least: string;
  readonly greatest: string;
}

const RANGES: Readonly<Record<string, IntegerRange>> = {
  int: { from: '-2147483648.0f', below: '2147483648.0f', least: '-0x7fffffff - 1', greatest: '0x7fffffff' },
  uint: { from: '0.0f', below: '4294967296.0f', least: '0u', greatest: '0xffffffffu' },
  long: {
    from: '-9223372036854775808.0f',
    below: '9223372036854775808.0f',
    least: '-0x7fffffffffffffffl - 1',
    greatest: '0x7fffffffffffffffl',
  },
  ulong: { from: '0.0f', below: '18446744073709551616.0f', least: '0ul', greatest: '0xfffffffffffffffful' },
};

/** The definitions of the functions that `code` calls. */
export function libraryFor(code: string): string[][] {
  const extrema = Object.entries({ min: '<', max: '>' })
    .filter(([op]) => code.includes(`${op}_float(`))
    .map(([op, beats]) => [
      `static inline float ${op}_float(float a, float b) { return a != a || a ${beats} b ? a : b; }`,
    ]);
  const conversions = Object.entries(RANGES)
    .filter(([type]) => code.includes(`saturate_${type}(`))
    .map(([type, { from, below, least, greatest }]) => [
      `static inline ${type} saturate_${type}(float value) {`,
      `  if (value >= ${below}) return ${greatest};`,
      `  if (value <= ${from}) return ${least};`,
      `  return value == value ? ${type}(value) : 0;`,
      '}',
    ]);
  return [...extrema, ...conversions];
}
