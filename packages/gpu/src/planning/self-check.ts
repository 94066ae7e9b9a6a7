// Matrix and subgroup instructions rest on layouts that no simulator can vouch for on a given device. So before such a
// kernel is trusted, it multiplies small whole numbers beside the plainest kernel. Their sums are exact in any order,
// and the bytes have to be the same.
import { accumulatorDType, byteWidth, encode, WarpweftError, type DType, type ErrorCode } from '@warpweft/dtype';
import { kindOf, printable } from '@warpweft/dtype/internal';
import type { MatrixOperand } from '@warpweft/gemm';
import { roundUp } from '@warpweft/tensor/internal';

import { range } from '../addressing/ranges.js';
import { matmulContraction } from '../matmul.js';
import { candidateOf } from '../product/candidates.js';
import { DEPTH, NO_EPILOGUE, operandsOf, type Contraction } from '../product/contraction.js';
import { directKernel } from '../product/direct.js';
import type { KernelCache } from '../running/kernel-cache.js';
import { Runner } from '../running/runner.js';
import type { Probe } from './candidate.js';

declare const console: { warn(message: string): void };

/** How a driver says that it will not compile or launch a kernel. */
const REFUSALS: readonly ErrorCode[] = ['INVALID_PTX', 'LIMIT_EXCEEDED'];

/** Twice round the longest ring of stages, so that the main loop runs and every stage is filled again. */
const WHOLE_STEPS = 8;

/** The verdicts of one device. */
export class SelfChecks<Buffer> {
  readonly #kernels: KernelCache<Buffer>;
  /** By family where it was checked ahead, and otherwise by family, dtype and directions. */
  readonly #verdicts = new Map<string, boolean>();

  constructor(kernels: KernelCache<Buffer>) {
    this.#kernels = kernels;
  }

  /** Checks at first use. Where the driver cannot wait for a result, only what was checked ahead is trusted. */
  trusts(probe: Probe): boolean {
    const known = this.#verdictOn(probe);
    const { driver } = this.#kernels;
    const download = driver.downloadSync?.bind(driver);
    if (known !== undefined || !download) return known ?? false;
    try {
      return this.#record(keyOf(probe), probe, this.#run(probe, download));
    } catch (error) {
      if (!(error instanceof WarpweftError && [...REFUSALS, driver.compileErrorCode].includes(error.code))) throw error;
      return this.#reject(keyOf(probe), probe, `was refused (${printable(error.message)})`);
    }
  }

  /** Whether it is already certain that `trusts` would say no. */
  rulesOut(probe: Probe): boolean {
    return !(this.#verdictOn(probe) ?? this.#kernels.driver.downloadSync !== undefined);
  }

  /** Lets one probe stand for its whole family. A kernel that fails to compile or to run fails the check. */
  async checkAhead(probe: Probe): Promise<void> {
    const { driver } = this.#kernels;
    const downloads = this.#run(probe, (...part) => driver.download(...part).catch(() => undefined));
    this.#record(probe.kernel.family ?? probe.kernel.name, probe, await Promise.all(downloads));
  }

  #verdictOn(probe: Probe): boolean | undefined {
    const { family } = probe.kernel;
    return family === undefined ? true : (this.#verdicts.get(family) ?? this.#verdicts.get(keyOf(probe)));
  }

  #record(key: string, probe: Probe, [expected, actual]: readonly (Uint8Array | undefined)[]): boolean {
    const agrees = expected !== undefined && expected.every((byte, position) => byte === actual?.[position]);
    if (!agrees) return this.#reject(key, probe, `gives wrong ${probe.dtype} products`);
    this.#verdicts.set(key, true);
    return true;
  }

  #reject(key: string, { kernel }: Probe, problem: string): false {
    const { backend } = this.#kernels.driver.target;
    console.warn(`warpweft: ${kernel.name} ${problem} on this ${backend} device; using the portable kernels`);
    this.#verdicts.set(key, false);
    return false;
  }

  /** The plainest kernel's result, then the probe's. */
  #run<Result>(probe: Probe, download: (buffer: Buffer, byteOffset: number, byteLength: number) => Result): Result[] {
    const { driver } = this.#kernels;
    const { dtype } = probe;
    const problem = problemOf(probe);
    const buffers: Buffer[] = [];
    const allocate = (byteLength: number): Buffer => buffers[buffers.push(driver.allocate(byteLength, true)) - 1];
    try {
      const inputs = [problem.lhs, problem.rhs].map(({ span, slot }) => {
        const buffer = allocate(span * byteWidth(dtype));
        driver.upload(buffer, 0, smallIntegers(span, slot, dtype));
        return { buffer, offset: 0 };
      });
      const outBytes = problem.out.span * byteWidth(problem.out.dtype);
      return [directKernel, probe.kernel].map((kernel) => {
        const buffer = allocate(outBytes);
        const candidate = candidateOf(`matmul_${dtype}`, { kernel, problem }, operandsOf(problem));
        new Runner(this.#kernels, candidate).run(inputs, [{ buffer, offset: 0 }]);
        return download(buffer, 0, outBytes);
      });
    } finally {
      for (const buffer of buffers) driver.free(buffer);
    }
  }
}

function keyOf({ kernel, dtype, lhsAlong, rhsAlong }: Probe): string {
  return [kernel.family, dtype, lhsAlong, rhsAlong].join();
}

/** One whole tile, and a partial step of depth before the whole ones. */
function problemOf({ kernel, dtype, lhsAlong, rhsAlong }: Probe): Contraction {
  const { blockM = 16, blockN = 16, blockK = 64 } = kernel.tile ?? {};
  const [m, n, k] = [roundUp(blockM, 16), roundUp(blockN, 16), roundUp(WHOLE_STEPS * blockK, 16) + 16];
  const matrix = (type: DType, [rowStride, columnStride]: number[]): MatrixOperand => {
    return { dtype: type, batchStrides: [], rowStride, columnStride, conjugate: false, constant: false };
  };
  const a = matrix(dtype, lhsAlong === DEPTH ? [k, 1] : [1, m]);
  const b = matrix(dtype, rhsAlong === DEPTH ? [1, k] : [n, 1]);
  return matmulContraction({
    batch: [],
    m,
    n,
    k,
    a,
    b,
    // A result of 64 bits would widen the sums of 32-bit integers, and no shuffle moves those.
    out: matrix(byteWidth(dtype) === 4 ? dtype : accumulatorDType(dtype), [n, 1]),
    epilogue: NO_EPILOGUE,
  });
}

/** Scrambled, so that no wrong layout gives the same sums. Every dtype holds them exactly. */
function smallIntegers(count: number, seed: number, dtype: DType): Uint8Array {
  const lowest = kindOf(dtype) === 'unsigned' ? 0 : -3;
  const scramble = (position: number): number =>
    Math.imul(Math.imul(position, position + 7 + seed) ^ position, 0x9e3779b1) >>> 29;
  return encode(
    range(count).map((position) => lowest + scramble(position)),
    dtype,
  );
}
