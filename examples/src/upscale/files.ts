// The pretrained weights and PNG files, in Node.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, sep } from 'node:path';

import { PNG } from 'pngjs';

import type { WeightFile } from './network.js';
import type { Picture } from './picture.js';

interface LayersModel {
  readonly weightsManifest: readonly { readonly paths: readonly string[]; readonly weights: WeightFile['manifest'] }[];
}

const PNG_SIGNATURE = '\x89PNG';

/** A file of the model's package, which exports only its scripts. They are all under dist. */
export function modelPath(...path: string[]): string {
  const script = createRequire(import.meta.url).resolve('@upscalerjs/esrgan-slim');
  return join(script.slice(0, script.lastIndexOf(`${sep}dist${sep}`)), ...path);
}

export function readWeights(): WeightFile {
  const read = (name: string): Buffer => readFileSync(modelPath('models', 'x2', name));
  const { weightsManifest } = JSON.parse(read('model.json').toString()) as LayersModel;
  return {
    manifest: weightsManifest.flatMap(({ weights }) => weights),
    bytes: Buffer.concat(weightsManifest.flatMap(({ paths }) => paths.map(read))),
  };
}

/** Grey, palette and 16-bit pictures all come back as 8-bit RGBA. */
export function readPng(path: string): Picture {
  const bytes = readFileSync(path);
  if (bytes.toString('latin1', 0, PNG_SIGNATURE.length) !== PNG_SIGNATURE) throw new Error(`${path} is not a PNG file`);
  try {
    return PNG.sync.read(bytes);
  } catch (cause) {
    throw new Error(`${path} is damaged or cut short`, { cause });
  }
}

export function writePng(path: string, { width, height, data }: Picture): void {
  const png = new PNG({ width, height });
  png.data.set(data);
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, PNG.sync.write(png));
  renameSync(draft, path);
}
