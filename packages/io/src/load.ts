// The public function: checks its arguments, opens the file and moves its tensors.
import type { DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import type { Device } from '@warpweft/tensor';
import { checkOptions, invalidArgument, runtimeOf } from '@warpweft/tensor/internal';
import { checkLoadOptions } from '@warpweft/tensor/internal/io';

import { withCatalog, type TensorSource } from './open.js';
import type { TensorMap } from './tensor-map.js';
import { transfer, type LoadProgress } from './transfer.js';

export interface LoadTensorsOptions {
  /** Reads only these tensors, each of which must be there. */
  names?: readonly string[];
  /** Converts the tensors of real floats to this float dtype. The others, and quantised matrices, stay as they are. */
  dtype?: DType;
  /** Makes the tensors read-only, so that the device may keep packed copies of them. */
  constant?: boolean;
  /** Called once the headers are read, and after each piece of at most about a megabyte. */
  onProgress?: (progress: LoadProgress) => void;
  /** Stops the loading, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface LoadedTensors {
  readonly tensors: TensorMap;
  /** A GGUF file's keys, a .safetensors file's `__metadata__`, or an index's `metadata`. */
  readonly metadata: Record<string, unknown>;
}

const LOAD = 'loadTensors';

/**
 * Streams a .npy, .npz, .safetensors or GGUF file, or the shards of an index, onto a device. The contents tell the
 * format. If it fails, nothing stays allocated or open.
 */
export async function loadTensors(
  device: Device,
  source: TensorSource,
  options?: LoadTensorsOptions,
): Promise<LoadedTensors> {
  runtimeOf(LOAD, device);
  const given = checkOptions(LOAD, options, ['names', 'dtype', 'constant', 'onProgress', 'signal']);
  const loading = checkLoadOptions(LOAD, given);
  const { onProgress, signal } = given as LoadTensorsOptions;
  if (onProgress !== undefined && typeof onProgress !== 'function')
    throw invalidArgument(LOAD, `onProgress must be a function, got ${show(onProgress)}`);
  if (signal !== undefined && typeof signal?.throwIfAborted !== 'function')
    throw invalidArgument(LOAD, `signal must be an AbortSignal, got ${show(signal)}`);

  const { names } = loading;
  const nameOf = (label: string): string => (label ? `${LOAD}: ${label}` : LOAD);
  return withCatalog(source, { names, isPartial: names !== undefined, signal, nameOf }, async (file) => ({
    tensors: await transfer(device, file, { ...loading, onProgress, signal }),
    metadata: file.metadata,
  }));
}
