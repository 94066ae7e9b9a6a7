import { openNativeEngine } from '#native';
import { WarpweftError } from '@warpweft/dtype';
import { checkChoice, checkFlag, checkInteger, checkOptions } from '@warpweft/tensor/internal';

import { CpuDevice } from './device.js';
import type { CpuOptions, Engine, Isa } from './engine.js';
import { openWasmEngine } from './wasm/open.js';

const ISAS: readonly Isa[] = ['portable', 'avx2', 'avx512', 'neon'];
const MAX_THREADS = 1024;

/** The native engine if it loads. WebAssembly stands in for it unless the options can only mean the native one. */
async function openEngine(options: CpuOptions): Promise<Engine> {
  const { engine, isa = 'portable' } = options;
  if (engine === 'wasm') return openWasmEngine(options);
  try {
    return openNativeEngine(options);
  } catch (error) {
    const didNotLoad = error instanceof WarpweftError && error.code === 'BACKEND_UNAVAILABLE';
    if (!didNotLoad || engine === 'native' || isa !== 'portable') throw error;
    return openWasmEngine(options, error.message.replace(/^cpu: /, ''));
  }
}

/** Opens the processor as a device. */
export async function cpu(options?: CpuOptions): Promise<CpuDevice> {
  const given = checkOptions('cpu', options, ['threads', 'engine', 'isa', 'background', 'maxDerivedBytes']);
  const engine =
    given.engine === undefined ? undefined : checkChoice('cpu', 'engine', given.engine, ['native', 'wasm']);
  const threads = given.threads === undefined ? undefined : checkInteger('cpu', 'threads', given.threads, 1);
  const isa = given.isa === undefined ? undefined : checkChoice('cpu', 'isa', given.isa, ISAS);
  const background = checkFlag('cpu', 'background', given.background);
  const maxDerivedBytes =
    given.maxDerivedBytes === undefined || given.maxDerivedBytes === Infinity
      ? given.maxDerivedBytes
      : checkInteger('cpu', 'maxDerivedBytes', given.maxDerivedBytes, 0);
  if (threads !== undefined && threads > MAX_THREADS) {
    throw new WarpweftError('LIMIT_EXCEEDED', `cpu: threads is ${threads}; the limit is ${MAX_THREADS}`);
  }
  return new CpuDevice(await openEngine({ engine, threads, isa, background }), maxDerivedBytes);
}
