// Counting, while generating.

/** 0, `step`, 2 · `step`, … up to but without `end`. */
export function range(end: number, step = 1): number[] {
  return Array.from({ length: Math.ceil(end / step) }, (_, position) => position * step);
}

/** The largest power of two that divides `size` and is at most `limit`, itself a power of two. */
export function runDividing(size: number, limit: number): number {
  return Math.min(size & -size, limit);
}
