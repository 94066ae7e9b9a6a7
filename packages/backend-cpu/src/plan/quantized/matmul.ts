// Products with quantised weights. The constants were chosen with apps/bench on AMD Zen 3.
import { blockFormats, PANEL_ROWS, type QuantizedMatmulDescriptor } from '@warpweft/quant/internal';
import { roundUp } from '@warpweft/tensor/internal';

import type { Machine } from '../../engine.js';
import type { GemmJob, Microkernel, Output } from '../../jobs/jobs.js';
import { axis, countOf, type Matrix } from '../../jobs/matrix.js';
import { STEP_DEPTH, type QuantizedGemmJob, type Weights } from '../../jobs/quantized.js';
import { gemmJob, planOf, sumsInBlocks, type GemmProblem } from '../gemm.js';
import { balancedGrid, evenParts, threadsFor } from '../grid.js';
import { matmulCandidates, matmulMatrix, matmulOutput } from '../matmul.js';
import { findMicrokernel, kernelName, type Context } from '../microkernels.js';
import { cacheBlocking, packedJob } from '../packed.js';
import { bestFirst, NOTHING_TO_DO, type Candidate, type RatedCandidate } from '../plan.js';
import { FIRST, productOf, SECOND, type Product } from '../product.js';
import { weightsOf } from './weights.js';

const MEMORY_BYTES_PER_CYCLE = 8;
/** In tiles of a kernel that decodes in registers, and so once for each tile: where decoding to memory starts to pay. */
const FEW_TILES = 2;
/** Of the first-level cache for a block of expanded weights, and of the second for a block of x or of sums. */
const CACHE_SHARE = 1 / 2;
const MAX_NC = 1024;

interface Problem extends Context {
  readonly product: Product;
  readonly weights: Weights;
}

/** All matrices of the batch share the weights, so they are the rows of one. */
function productOfRows(descriptor: QuantizedMatmulDescriptor): Product {
  const { a, m, n, k } = descriptor;
  const stacked = <M extends Matrix>(matrix: M): M => ({
    ...matrix,
    batch: [],
    rows: [...matrix.batch, ...matrix.rows],
  });
  const { matrix, addend, bias, scale, ...rest } = matmulOutput(descriptor);
  const shared = <Line extends Output['bias']>(line: Line): Line =>
    line && { ...line, values: { ...line.values, batch: [] } };
  return productOf(
    stacked(matmulMatrix(descriptor, FIRST, a, m, k)),
    { operand: SECOND, dtype: 'uint8', constant: false, batch: [], rows: [axis(k, 0)], columns: [axis(n, 0)] },
    { ...rest, matrix: stacked(matrix), addend: addend && stacked(addend), bias: shared(bias), scale: shared(scale) },
  );
}

function quantizedGemmJob({ machine, product, weights }: Problem, kernel: Microkernel): QuantizedGemmJob {
  const { a, output, rows, columns, depth } = product;
  const { blockLength } = blockFormats[weights.format];
  const bytes = countOf(weights.panels.rows) * countOf(weights.panels.columns);
  const cycles = Math.max(rows * columns * depth * kernel.cyclesPerTerm, bytes / MEMORY_BYTES_PER_CYCLE);
  const threads = threadsFor(machine, cycles);
  const expands = kernel.form === 'expanded';
  const kc = expands ? evenParts(depth, (machine.level1Bytes * CACHE_SHARE) / kernel.nr, blockLength) : depth;
  const room = machine.level2Bytes * CACHE_SHARE;
  const maxRows = room / (kc * (kernel.lhs === 'int8' ? 1.5 : 4));
  const maxColumns = Math.min(room / 2 / (4 * Math.min(rows, maxRows)), MAX_NC);
  const model = { rowStep: kernel.mr, columnStep: kernel.nr, maxRows, maxColumns, columnOverhead: 4, rowOverhead: 4 };
  const grid = balancedGrid(product, model, threads);
  return { kind: 'quantizedGemm', threads, grid, kernel, depth, kc, a, weights, output };
}

/** The kernels that are made for quantised weights, and that multiply as `arithmetic` says. */
function decoding(problem: Problem, arithmetic: 'i8' | 'f32'): RatedCandidate[] {
  const [streaming, expanded] = ['quantized', 'expanded'].map((form) =>
    problem.machine.kernels.findLast((kernel) => kernel.form === form && kernel.arithmetic === arithmetic),
  );
  const candidateOf = (name: string, kernel: Microkernel, suits: boolean): RatedCandidate => ({
    name: kernelName(`${name}_${problem.weights.format}`, kernel.lhs, kernel),
    order: 'reordered',
    exactFma: kernel.exact,
    suits,
    plan: () => ({ jobs: [quantizedGemmJob(problem, kernel)] }),
  });
  const isOnlyOne = arithmetic === 'i8' && !expanded;
  return [
    ...(streaming
      ? [candidateOf('stream', streaming, isOnlyOne || problem.product.rows <= FEW_TILES * streaming.mr)]
      : []),
    ...(expanded ? [candidateOf('gemm', expanded, true)] : []),
  ];
}

/** The float kernels' loop nest, with blocks of whole steps and whole panels. */
function wideningJob(problem: GemmProblem, weights: Weights): GemmJob {
  const { product, kernel, request } = problem;
  const rhs = { kind: 'quantized', weights } as const;
  const columnStep = roundUp(kernel.nr, PANEL_ROWS);
  const stepped = { ...problem, kernel: { ...kernel, kr: STEP_DEPTH } };
  const job = request.tile ? packedJob(stepped) : gemmJob(problem, rhs, { ...cacheBlocking(stepped), columnStep });
  const blockColumns = roundUp(Math.min(job.grid.blockColumns, product.columns), PANEL_ROWS);
  return { ...job, kernel, rhs, grid: { ...job.grid, blockColumns } };
}

function widening({ weights, ...problem }: Problem): RatedCandidate[] {
  const { product, request } = problem;
  const kernel = findMicrokernel(problem, product, { form: 'broadcast' });
  if (!kernel) return [];
  return [
    {
      name: kernelName(`gemm_${weights.format}`, kernel.lhs, kernel),
      order: sumsInBlocks(problem, kernel, product.depth) ? 'reordered' : 'sequential',
      exactFma: kernel.exact,
      suits: true,
      plan: (isCompact) => ({
        ...planOf(wideningJob({ ...problem, kernel, isCompact }, weights)),
        ...(request.tile && { tile: request.tile }),
      }),
    },
  ];
}

export function quantizedMatmulCandidates(descriptor: QuantizedMatmulDescriptor, machine: Machine): Candidate[] {
  const { batch, m, n, k, a, format, quantizeInput, request } = descriptor;
  if ([...batch, m, n].includes(0)) return [NOTHING_TO_DO];
  // With no terms, neither factor is read.
  if (k === 0) return matmulCandidates({ ...descriptor, b: { ...a, constant: false } }, machine);
  const weights = weightsOf(SECOND, { format, rows: n, columns: k });
  const problem = { machine, request, product: productOfRows(descriptor), weights };
  const mayReorder = request.accumulation === 'fast' && !request.tile;
  return bestFirst([
    ...(mayReorder && quantizeInput ? decoding(problem, 'i8') : []),
    ...(mayReorder ? decoding(problem, 'f32') : []),
    ...widening(problem),
  ]);
}
