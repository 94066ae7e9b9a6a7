// Writes a job as the flat list of numbers that the native core reads. Each method mirrors a constructor there.
import { byteWidth, dtypes, type DType } from '@warpweft/dtype';

import type { GemmJob, Grid, Job, Output, RhsSource, Staging, WinogradVariant } from '../jobs/jobs.js';
import { OPERANDS, simplify, type Axis, type Matrix } from '../jobs/matrix.js';

const JOB_KINDS = ['map', 'gemm', 'pack', 'winograd', 'winogradWeights', 'depthwise', 'stencil'];
const RHS_SOURCES = ['unpacked', 'packed', 'prepacked', 'shifted'];
const ACTIVATIONS = ['none', 'relu', 'relu6', 'gelu', 'gelu_tanh', 'silu', 'sigmoid', 'tanh', 'leaky_relu'];
const WINOGRAD_TILES = ['4x4', '2x2', '1x4'];

export interface EncodedJob {
  readonly words: Float64Array;
  /** The bytes per element of each of OPERANDS; 0 where the job does not use it. */
  readonly widths: readonly number[];
}

export function encodeJob(job: Job): EncodedJob {
  const writer = new Writer();
  writer.job(job);
  return { words: new Float64Array(writer.words), widths: writer.widths };
}

class Writer {
  readonly words: number[] = [];
  readonly widths = OPERANDS.map(() => 0);

  job(job: Job): void {
    this.words.push(JOB_KINDS.indexOf(job.kind), job.threads);
    switch (job.kind) {
      case 'map':
        return void this.#grid(job.grid).#dtype(job.via).#matrix(job.source).#output(job.output);
      case 'gemm':
        return void this.#gemm(job);
      case 'pack':
        return void this.#grid(job.grid).#numbers(job.kernel.index).#matrix(job.panels).#matrix(job.b);
      case 'winogradWeights':
        return void this.#variant(job.variant).#matrix(job.weights);
      case 'winograd':
        this.#variant(job.variant).#grid(job.grid).#numbers(job.height, job.width);
        return void this.#matrix(job.image).#output(job.output).#gemm(job.direct).#numbers(job.maxOctaves);
      case 'depthwise':
        return void this.#grid(job.grid).#dtype(job.sum).#staging(job.staging).#matrix(job.weights).#output(job.output);
      case 'stencil':
        this.#grid(job.grid).#numbers(job.kernel.index, job.dilation);
        return void this.#matrix(job.filter).#matrix(job.image).#output(job.output);
    }
  }

  #numbers(...values: (number | boolean)[]): this {
    for (const value of values) this.words.push(Number(value));
    return this;
  }

  #dtype(dtype: DType): this {
    return this.#numbers(dtypes.indexOf(dtype));
  }

  #grid({ batch, rows, columns, blockBatch, blockRows, blockColumns }: Grid): this {
    return this.#numbers(batch, rows, columns, blockBatch, blockRows, blockColumns);
  }

  #axes(axes: readonly Axis[]): this {
    this.words.push(axes.length);
    for (const { size, stride, window = -1, step = 0 } of axes) this.words.push(size, stride, window, step);
    return this;
  }

  #matrix(matrix: Matrix): this {
    const { operand, dtype, conjugate = false, offset = 0, windows = [], batch, rows, columns } = simplify(matrix);
    this.widths[OPERANDS.indexOf(operand)] = byteWidth(dtype);
    this.#numbers(OPERANDS.indexOf(operand)).#dtype(dtype).#numbers(conjugate, offset, windows.length);
    for (const { origin, extent, stride } of windows) this.words.push(origin, extent, stride);
    return this.#axes(batch).#axes(rows).#axes(columns);
  }

  #output({ matrix, alpha, beta, slope, activation, bias, addend }: Output): this {
    this.#matrix(matrix).#numbers(alpha, beta, slope, ACTIVATIONS.indexOf(activation), bias !== undefined);
    if (bias) this.#numbers(bias.along === 'rows').#matrix(bias.values);
    this.#numbers(addend !== undefined);
    return addend ? this.#matrix(addend) : this;
  }

  #staging({ image, lines, taps }: Staging): this {
    this.#matrix(image).#numbers(lines, taps.length);
    for (const { line, shift } of taps) this.words.push(line, shift);
    return this;
  }

  #rhs(source: RhsSource): this {
    this.#numbers(RHS_SOURCES.indexOf(source.kind));
    if (source.kind === 'prepacked') return this.#matrix(source.panels);
    if (source.kind !== 'shifted') return this;
    return this.#staging(source.staging).#numbers(source.gaps?.pixels ?? 1, source.gaps?.cells ?? 0);
  }

  #gemm(job: GemmJob): this {
    const { kernel, depth, kc, mc, mr, splitDepth, skipsAbsent } = job;
    this.#grid(job.grid).#numbers(kernel.index, depth, kc, mc, mr, splitDepth, job.reorders, skipsAbsent);
    return this.#matrix(job.a).#matrix(job.b).#rhs(job.rhs).#output(job.output).#numbers(job.isSmall);
  }

  #variant({ tile, kernel, groups, channels, features, chunk, transformed }: WinogradVariant): this {
    const index = WINOGRAD_TILES.indexOf(tile) + (kernel.sum === 'float64' ? WINOGRAD_TILES.length : 0);
    return this.#numbers(index, kernel.index, groups, channels, features, chunk).#matrix(transformed);
  }
}
