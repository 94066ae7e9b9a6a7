// .safetensors files, which hold tensors by name.
import type { Bytes, DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import type { Device } from '../device.js';
import { checkOptions, invalidArgument, isRecord } from '../options.js';
import { runtimeOf } from '../runtime/registry.js';
import { viewOf, type Tensor } from '../tensor.js';
import { assemble } from './assemble.js';
import { loadTensor } from './load.js';
import { checkLoadOptions } from './load-options.js';
import { findTensor, formatSafetensorsHeader, parseSafetensorsHeader } from './safetensors-header.js';
import { isMetadata, METADATA_KEY, type Metadata } from './safetensors-header.js';
import { memorySource } from './source.js';

export interface ReadSafetensorsOptions {
  /** Makes the tensors read-only, so that the device may keep packed copies of them. */
  constant?: boolean;
  /** Reads only these tensors, each of which must be there. */
  names?: readonly string[];
  /** Converts the tensors of real floats to this float dtype. The others keep theirs. */
  dtype?: DType;
}

export interface WriteSafetensorsOptions {
  metadata?: Readonly<Record<string, string>>;
}

const READ = 'readSafetensors';
const WRITE = 'writeSafetensors';

/** Copies the tensors of a .safetensors file to a device. If one fails, none stays allocated. */
export function readSafetensors(device: Device, bytes: Bytes, options?: ReadSafetensorsOptions): Map<string, Tensor> {
  runtimeOf(READ, device);
  const { names, ...loading } = checkLoadOptions(READ, checkOptions(READ, options, ['constant', 'names', 'dtype']));
  const source = memorySource(READ, bytes);
  const header = parseSafetensorsHeader(source);
  const wanted = Array.from(
    names ?? header.entries.keys(),
    (name) => [name, findTensor(source, header, name)] as const,
  );
  return device.scope(
    () => new Map(wanted.map(([name, stored]) => [name, loadTensor(device, source, stored, loading)])),
  );
}

/** The free text that a .safetensors file carries beside its tensors. */
export function readSafetensorsMetadata(bytes: Bytes): Record<string, string> {
  return parseSafetensorsHeader(memorySource('readSafetensorsMetadata', bytes)).metadata;
}

/** The bytes of a .safetensors file. The format has no name for complex128. */
export async function writeSafetensors(
  tensors: ReadonlyMap<string, Tensor> | Readonly<Record<string, Tensor>>,
  options?: WriteSafetensorsOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  const metadata = checkMetadata(checkOptions(WRITE, options, ['metadata']).metadata);
  const { header, order } = formatSafetensorsHeader(WRITE, checkEntries(tensors), metadata);
  return assemble(WRITE, header, order);
}

/** UTF-8 has no form for half of a surrogate pair, and other readers refuse its JSON escape. */
function isText(value: unknown): value is string {
  return typeof value === 'string' && !/\p{Surrogate}/u.test(value);
}

function checkMetadata(metadata: unknown): Metadata | undefined {
  if (metadata === undefined || (isMetadata(metadata) && Object.entries(metadata).flat().every(isText)))
    return metadata;
  throw invalidArgument(WRITE, `metadata must be an object with only well-formed strings, got ${show(metadata)}`);
}

function checkEntries(tensors: unknown): [string, Tensor][] {
  const isMap = Object.prototype.toString.call(tensors) === '[object Map]';
  if (!isMap && !isRecord(tensors))
    throw invalidArgument(WRITE, `expected a Map of tensors by name, got ${show(tensors)}`);
  const entries = isRecord(tensors) ? Object.entries(tensors) : [...(tensors as Map<unknown, unknown>)];
  return entries.map(([name, tensor]) => {
    if (!isText(name) || name === METADATA_KEY) {
      throw invalidArgument(WRITE, `a name must be a well-formed string other than ${METADATA_KEY}, got ${show(name)}`);
    }
    viewOf(WRITE, show(name), tensor);
    return [name, tensor as Tensor];
  });
}
