/** Rows of RGBA bytes, as in a canvas's ImageData. */
export interface Picture {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8Array | Uint8ClampedArray;
}

export const RGB = 3;
export const RGBA = 4;

/** Where a pixel's bytes are. Beyond an edge, the picture goes on as it ended. */
export function offsetOf({ width, height }: Picture, x: number, y: number): number {
  return (Math.min(Math.max(y, 0), height - 1) * width + Math.min(Math.max(x, 0), width - 1)) * RGBA;
}
