// Upscales a picture of any size, a tile at a time, so that device memory stays bounded. It runs in a browser too.
import { REACH, SCALE, type Network } from './network.js';
import { offsetOf, RGB, RGBA, type Picture } from './picture.js';
import { alphaAt, spreadColours } from './transparency.js';

/**
 * A tile along one axis. It is read with a margin of REACH on both sides, so that the convolutions' padding with zeros
 * touches neither the seams nor the picture's edges.
 */
interface Span {
  readonly start: number;
  readonly end: number;
  readonly readLength: number;
}

function spansOf(size: number, tileSize: number): Span[] {
  return Array.from({ length: Math.ceil(size / tileSize) }, (_, index) => {
    const start = index * tileSize;
    const end = Math.min(start + tileSize, size);
    return { start, end, readLength: end - start + 2 * REACH };
  });
}

function readTile(picture: Picture, rows: Span, columns: Span): Float32Array {
  const tile = new Float32Array(rows.readLength * columns.readLength * RGB);
  for (let y = rows.start - REACH, at = 0; y < rows.end + REACH; y++) {
    for (let x = columns.start - REACH; x < columns.end + REACH; x++) {
      const pixel = offsetOf(picture, x, y);
      for (let channel = 0; channel < RGB; channel++) tile[at++] = picture.data[pixel + channel];
    }
  }
  return tile;
}

function writeTile(target: Picture, source: Picture, tile: Float32Array, rows: Span, columns: Span): void {
  const [top, left] = [SCALE * (rows.start - REACH), SCALE * (columns.start - REACH)];
  for (let y = SCALE * rows.start; y < SCALE * rows.end; y++) {
    for (let x = SCALE * columns.start; x < SCALE * columns.end; x++) {
      const from = ((y - top) * SCALE * columns.readLength + x - left) * RGB;
      const to = offsetOf(target, x, y);
      for (let channel = 0; channel < RGB; channel++) target.data[to + channel] = tile[from + channel];
      target.data[to + RGB] = alphaAt(source, (x + 0.5) / SCALE - 0.5, (y + 0.5) / SCALE - 0.5);
    }
  }
}

/** `onProgress` gets the share of the pixels that is done. */
export async function upscale(
  network: Network,
  original: Picture,
  tileSize = 256,
  onProgress?: (done: number) => void,
): Promise<Picture> {
  const { device } = network;
  const picture = spreadColours(original);
  const [width, height] = [SCALE * picture.width, SCALE * picture.height];
  const result = { width, height, data: new Uint8ClampedArray(width * height * RGBA) };
  for (const rows of spansOf(picture.height, tileSize)) {
    for (const columns of spansOf(picture.width, tileSize)) {
      const shape = [1, rows.readLength, columns.readLength, RGB];
      const enlarged = device.scope(() => network.run(device.tensor(readTile(picture, rows, columns), { shape })));
      writeTile(result, picture, await enlarged.read(), rows, columns);
      enlarged.dispose();
      const pixels = rows.start * picture.width + (rows.end - rows.start) * columns.end;
      onProgress?.(pixels / (picture.width * picture.height));
    }
  }
  return result;
}
