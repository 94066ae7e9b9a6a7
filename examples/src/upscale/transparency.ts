// The network knows only colours, so transparency is dealt with before and after it.
import { offsetOf, RGB, RGBA, type Picture } from './picture.js';

/**
 * Gives each fully transparent pixel the colour of the nearest pixel that can be seen. Files usually hold black there,
 * which the network would draw into the edges.
 */
export function spreadColours({ width, height, data: source }: Picture): Picture {
  const data = Uint8Array.from(source);
  const isReached = new Uint8Array(width * height);
  const queue = new Int32Array(width * height);
  let length = 0;
  const reach = (pixel: number, from: number): void => {
    if (isReached[pixel]) return;
    isReached[pixel] = 1;
    queue[length++] = pixel;
    for (let channel = 0; channel < RGB; channel++) data[pixel * RGBA + channel] = data[from * RGBA + channel];
  };
  for (let pixel = 0; pixel < queue.length; pixel++) if (data[pixel * RGBA + RGB] > 0) reach(pixel, pixel);
  for (let next = 0; next < length && length < queue.length; next++) {
    const pixel = queue[next];
    if (pixel % width > 0) reach(pixel - 1, pixel);
    if (pixel % width < width - 1) reach(pixel + 1, pixel);
    if (pixel >= width) reach(pixel - width, pixel);
    if (pixel + width < queue.length) reach(pixel + width, pixel);
  }
  return { width, height, data };
}

/** The opacity at any point, by bilinear interpolation. The centres of pixels are at whole numbers. */
export function alphaAt(picture: Picture, x: number, y: number): number {
  const [left, top] = [Math.floor(x), Math.floor(y)];
  const alongRow = (row: number): number =>
    (left + 1 - x) * picture.data[offsetOf(picture, left, row) + RGB] +
    (x - left) * picture.data[offsetOf(picture, left + 1, row) + RGB];
  return (top + 1 - y) * alongRow(top) + (y - top) * alongRow(top + 1);
}
