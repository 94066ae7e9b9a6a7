// From a picture to a PNG of twice the size, by the network of the upscale example.
import layersUrl from '#model/models/x2/model.json?url';
import weightsUrl from '#model/models/x2/group1-shard1of1.bin?url';
import { Network, type WeightFile } from '@warpweft/examples/upscale/network';
import type { Picture } from '@warpweft/examples/upscale/picture';
import { upscale } from '@warpweft/examples/upscale/upscale';

import { download } from '../download.js';
import { canvasOf } from '../pictures.js';
import { openDevice, type DeviceId } from './devices.js';

export interface Enlargement {
  readonly png: Blob;
  readonly width: number;
  readonly height: number;
  /** Without decoding and encoding. */
  readonly seconds: number;
}

const TILE_SIZE = 192;

async function downloadWeights(): Promise<WeightFile> {
  const [layers, weights] = await Promise.all([layersUrl, weightsUrl].map((url) => download(url, 'the network')));
  const { weightsManifest } = (await layers.json()) as { weightsManifest: { weights: WeightFile['manifest'] }[] };
  return { manifest: weightsManifest[0].weights, bytes: new Uint8Array(await weights.arrayBuffer()) };
}

function encode(picture: Picture): Promise<Blob> {
  const context = canvasOf(picture);
  const pixels = context.createImageData(picture.width, picture.height);
  pixels.data.set(picture.data);
  context.putImageData(pixels, 0, 0);
  return context.canvas.convertToBlob();
}

export async function enlarge(
  { picture, device }: { picture: Picture; device: DeviceId },
  send: (progress: { done: number; seconds: number }) => void,
): Promise<Enlargement> {
  const network = new Network(await openDevice(device), await downloadWeights());
  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  const enlarged = await upscale(network, picture, TILE_SIZE, (done) => send({ done, seconds: elapsed() }));
  const seconds = elapsed();
  return { png: await encode(enlarged), width: enlarged.width, height: enlarged.height, seconds };
}
