// Makes a job ready to run on one thread. Every thread that takes part prepares it for itself.
import type { Job } from '../../jobs/jobs.js';
import type { Library } from '../kernels/library.js';
import { prepareAttention } from './attention.js';
import { prepareDepthwise } from './depthwise.js';
import { prepareGather } from './gather.js';
import { prepareGemm } from './gemm.js';
import { prepareMap } from './map.js';
import { preparePack } from './packer.js';
import { preparePool } from './pool.js';
import { prepareDequantize, prepareQuantize, prepareRepack } from './quantize.js';
import { prepareQuantizedGemm } from './quantized-gemm.js';
import { prepareRows } from './rows.js';
import { Setup, type Stage } from './setup.js';
import { prepareStencil } from './stencil.js';
import { prepareTopK } from './top-k.js';
import { prepareWinograd, prepareWinogradWeights } from './winograd.js';

export interface Prepared {
  /** One after the other. */
  readonly stages: readonly Stage[];
  readonly threads: number;
  /** Per thread. */
  readonly scratchBytes: number;
  readonly sharedBytes: number;
}

type Preparer<Kind extends Job> = (setup: Setup, job: Kind) => Stage | Stage[];

const PREPARERS: { readonly [Kind in Job as Kind['kind']]: Preparer<Kind> } = {
  map: prepareMap,
  rows: prepareRows,
  attention: prepareAttention,
  gemm: prepareGemm,
  pack: preparePack,
  winogradWeights: prepareWinogradWeights,
  winograd: prepareWinograd,
  depthwise: prepareDepthwise,
  stencil: prepareStencil,
  pool: preparePool,
  gather: prepareGather,
  topK: prepareTopK,
  quantize: prepareQuantize,
  repack: prepareRepack,
  dequantize: prepareDequantize,
  quantizedGemm: prepareQuantizedGemm,
};

export function prepare(library: Library, job: Job): Prepared {
  const setup = new Setup(library);
  const stages = [(PREPARERS[job.kind] as Preparer<Job>)(setup, job)].flat();
  return { stages, threads: job.threads, scratchBytes: setup.scratchBytes, sharedBytes: setup.sharedBytes };
}
