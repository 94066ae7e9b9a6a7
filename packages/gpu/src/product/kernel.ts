// What the product kernels have in common: their spec, and how a block finds its share of the work.
import { createLaunch, fixed, index } from '@warpweft/kernel-ir';
import type { Argument, Bound, KernelBuilder, Launch, Value } from '@warpweft/kernel-ir';
import type { TileConfig } from '@warpweft/tensor/backend';

import { specOf, type Access, type AccessSpec, type Alignment } from '../addressing/access.js';
import { directionOf, hasSkippedTerms, type Contraction } from './contraction.js';
import { epilogueSpecOf, type EpilogueSpec } from './epilogue.js';

/** One way to compute a contraction. It has to take any sizes, strides and bounds. */
export interface ProductKernel {
  /** Tells it from every kernel that emits other code. */
  readonly name: string;
  readonly tile?: TileConfig;
  readonly order: 'sequential' | 'reordered';
  /** Set where it relies on instructions that must agree with the portable kernel on this device before it is used. */
  readonly family?: string;
  readonly threads: number;
  /** How many waves it needs to hide the latency of its loads; 1 by default. */
  readonly oversubscription?: number;
  /** How many threads share each sum; 1 by default. */
  readonly depthLanes?: number;
  /** Whether it can use vectors. Otherwise one kernel serves every layout. */
  readonly usesVectors: boolean;
  /** Blocks for one member of the batch. */
  blocks(problem: Contraction): number;
  /** Roughly what one thread issues to sum over `depth` values, counting a multiply-add as 1. */
  instructions(problem: Contraction, depth: number): number;
  emit(k: KernelBuilder, spec: Bound<ProductSpec>): void;
}

export interface ProductSpec extends EpilogueSpec {
  readonly lhs: AccessSpec;
  readonly rhs: AccessSpec;
  readonly k: Argument;
  readonly blocksPerBatch: Argument;
  /** Where depth is split, the result's batch index is `slice · batch + member`. */
  readonly split?: { readonly batch: Argument; readonly depth: Argument };
  /** Where a long depth is summed in blocks. */
  readonly blockDepth?: Argument;
  readonly hasSkippedTerms: boolean;
}

/** Depth in `count` slices of `depth`, a multiple of 16, each with a result of its own. */
export interface Split {
  readonly count: number;
  readonly depth: number;
}

/** A kernel on a problem. */
export interface ProductPlan {
  readonly kernel: ProductKernel;
  /** Arranged for the kernel. */
  readonly problem: Contraction;
  readonly split?: Split;
  readonly blockDepth?: number;
}

export function launchProduct(prefix: string, plan: ProductPlan, isAligned: Alignment): Launch {
  const { kernel, problem, split, blockDepth } = plan;
  const factorOf = (access: Access): AccessSpec =>
    specOf(access, { vectors: kernel.usesVectors ? { along: directionOf(access), isAligned } : undefined });
  const blocks = kernel.blocks(problem);
  const spec: ProductSpec = {
    lhs: factorOf(problem.lhs),
    rhs: factorOf(problem.rhs),
    ...epilogueSpecOf(problem, kernel.usesVectors ? isAligned : undefined),
    k: problem.k === 0 ? fixed(0) : index(problem.k),
    blocksPerBatch: index(blocks),
    split: split && { batch: index(problem.batch), depth: index(split.depth) },
    blockDepth: blockDepth === undefined ? undefined : index(blockDepth),
    hasSkippedTerms: hasSkippedTerms(problem),
  };
  return createLaunch({
    name: `${prefix}_${kernel.name}`,
    threads: kernel.threads,
    blocks,
    batch: problem.batch * (split?.count ?? 1),
    instructions: kernel.instructions(problem, split?.depth ?? problem.k),
    spec,
    emit: (k, bound) => kernel.emit(k, bound),
  });
}

export interface DepthRange {
  readonly start: Value;
  readonly end: Value;
}

export interface BlockWork {
  /** The block's number within its member of the batch. */
  readonly block: Value;
  readonly batch: Value;
  readonly outBatch: Value;
  readonly depth: DepthRange;
}

export function locateBlock(k: KernelBuilder, spec: Bound<ProductSpec>): BlockWork {
  const outBatch = k.let('outBatch', k.block.div(spec.blocksPerBatch));
  const block = k.let('blockInBatch', k.block.sub(outBatch.mul(spec.blocksPerBatch)));
  if (!spec.split) return { block, batch: outBatch, outBatch, depth: { start: k.index(0), end: spec.k } };
  const start = k.let('depthStart', outBatch.div(spec.split.batch).mul(spec.split.depth));
  const end = k.let('depthEnd', start.add(spec.split.depth).min(spec.k));
  return { block, batch: k.let('batch', outBatch.rem(spec.split.batch)), outBatch, depth: { start, end } };
}

/** `size / part`, rounded up. */
export function partsIn(size: Value, part: number): Value {
  return size.add(part - 1).div(part);
}
