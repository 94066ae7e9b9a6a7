// Joins the planner to an engine: picks the first candidate that meets the request, and makes a kernel of its plan.
import { WarpweftError } from '@warpweft/dtype';
import type { Backend, Binding, Descriptor, Kernel } from '@warpweft/tensor/backend';
import { OPTIONAL_ACTIVATIONS } from '@warpweft/tensor/internal';

import { DerivedCopies } from './derived.js';
import type { CpuInfo, Engine, CompiledJob } from './engine.js';
import { operationOf, type CpuOperation } from './plan/candidates.js';
import type { Candidate, Derived, CpuPlan } from './plan/plan.js';
import { plainestPlan, unpackedTwin } from './unpacked.js';

/** A candidate, worked out and compiled. */
interface Built<Memory> {
  readonly compiled: CompiledJob<Memory>;
  readonly workspaceBytes: number;
  readonly candidate: Candidate;
  readonly tile: CpuPlan['tile'];
}

/** What planning chose for a problem, and what else it offers. */
interface Selection<Memory> {
  readonly descriptor: Descriptor;
  readonly built: Built<Memory>;
  readonly candidates: readonly string[];
}

/** A model has a few kinds of layer, each with one length at a time. */
const MAX_SHARED_SELECTIONS = 16;
/** Every kernel writes through the one epilogue. */
const FEATURES = [...OPTIONAL_ACTIVATIONS, 'scale'];

export function createBackend<Memory extends object>(
  engine: Engine<Memory>,
  maxDerivedBytes?: number,
): Backend<Memory, CpuInfo> & { derivedBytes(): number } {
  const copies = new DerivedCopies(engine, maxDerivedBytes);
  engine.onShortage((byteLength) => copies.giveWay(byteLength));
  engine.onQueuedFailure?.(() => copies.giveWay(Infinity));

  const compileJobs = (jobs: CpuPlan['jobs']): CompiledJob<Memory> => sequence(jobs.map((job) => engine.compile(job)));

  /** A plan that keeps nothing: its copy, if it has one, is a temporary. `lastResort` needs no such copy. */
  function compile({ jobs, derived, temporaries = [] }: CpuPlan, lastResort?: () => CpuPlan): CompiledJob<Memory> {
    const byteLengths = derived ? [derived.byteLength, ...temporaries] : temporaries;
    const all = compileJobs(derived ? [...derived.jobs, ...jobs] : jobs);
    if (byteLengths.length === 0) return all;

    let fallback: CompiledJob<Memory> | undefined;
    return {
      workspaceBytes: byteLengths.reduce((sum, byteLength) => sum + byteLength, all.workspaceBytes),
      run(operands, scalars) {
        const held: Binding<Memory>[] = [];
        try {
          for (const byteLength of byteLengths) held.push({ buffer: engine.allocate(byteLength, false), offset: 0 });
          return all.run([...operands, ...held], scalars);
        } catch (error) {
          const mayHaveWritten = held.length === byteLengths.length && jobs.length > 1;
          if (!lastResort || !isOutOfMemory(error) || mayHaveWritten) throw error;
        } finally {
          for (const { buffer } of held) engine.free(buffer);
        }
        (fallback ??= compile(lastResort())).run(operands, scalars);
      },
    };
  }

  /** A plan that keeps the copy of a constant. Any run may have to be `unpacked`, so that one's workspace counts. */
  function compileKeeping(
    { jobs, temporaries }: CpuPlan,
    derived: Derived,
    unpacked: CompiledJob<Memory>,
  ): CompiledJob<Memory> {
    const [main, derive] = [compile({ jobs, temporaries }), compileJobs(derived.jobs)];
    const derivation = { key: JSON.stringify(derived.jobs), byteLength: derived.byteLength };
    return {
      workspaceBytes: Math.max(main.workspaceBytes, derive.workspaceBytes, unpacked.workspaceBytes),
      run(operands, scalars) {
        try {
          copies.inUse = copies.obtain(operands[derived.source] as Binding<Memory>, derivation, (buffer) =>
            derive.run([...operands, { buffer, offset: 0 }], scalars),
          );
          if (copies.inUse) return main.run([...operands, { buffer: copies.inUse, offset: 0 }], scalars);
        } catch (error) {
          // A job that gets no workspace has written nothing, but one before it may have overwritten the addend.
          if (!isOutOfMemory(error) || (copies.inUse && jobs.length > 1)) throw error;
        } finally {
          copies.inUse = undefined;
        }
        unpacked.run(operands, scalars);
      },
    };
  }

  function build(descriptor: Descriptor, candidate: Candidate, isCompact: boolean): Built<Memory> {
    const plan = candidate.plan(isCompact);
    const unpacked = (): CompiledJob<Memory> =>
      compile(unpackedTwin(descriptor, engine.machine, { name: candidate.name, isCompact, plan }), () =>
        plainestPlan(descriptor, engine.machine),
      );
    const compiled = plan.derived?.isConstant ? compileKeeping(plan, plan.derived, unpacked()) : compile(plan);
    return { candidate, tile: plan.tile, compiled, workspaceBytes: compiled.workspaceBytes };
  }

  /** The candidate's fastest plan within the workspace limit, or else its smallest. */
  function fit(descriptor: Descriptor, candidate: Candidate): Built<Memory> {
    const fastest = build(descriptor, candidate, false);
    if (fastest.workspaceBytes <= descriptor.request.maxWorkspaceBytes) return fastest;
    return smaller(fastest, build(descriptor, candidate, true));
  }

  function select(operation: CpuOperation, descriptor: Descriptor): Selection<Memory> {
    const { sku, maxWorkspaceBytes } = descriptor.request;
    const candidates = operation.candidates(descriptor, engine.machine);
    if (candidates.length === 0)
      throw new WarpweftError('UNSUPPORTED_DTYPE', `${descriptor.op}: this engine has no kernel for the dtype`);
    const named = candidates.find(({ name }) => name === sku);
    if (maxWorkspaceBytes === Infinity)
      return {
        descriptor,
        built: fit(descriptor, named ?? candidates[0]),
        candidates: candidates.map(({ name }) => name),
      };

    const kernels = candidates.flatMap((candidate) => {
      try {
        return [fit(descriptor, candidate)];
      } catch (error) {
        // Another candidate may be beyond the engine's limits, which is no reason to refuse the call.
        const isBeyondLimits = error instanceof WarpweftError && error.code === 'LIMIT_EXCEEDED';
        if (!isBeyondLimits || candidate === (named ?? candidates[0])) throw error;
        return [];
      }
    });
    const allowed = kernels.filter(({ workspaceBytes }) => workspaceBytes <= maxWorkspaceBytes);
    // Where nothing meets the request, the device says so: it is given the kernel that comes closest.
    const chosen = kernels.find(({ candidate }) => candidate === named) ?? allowed.at(0) ?? kernels.reduce(smaller);
    return { descriptor, built: chosen, candidates: allowed.map(({ candidate }) => candidate.name) };
  }

  /** Recent plans that a problem of another length may reuse, newest first. */
  const shared: Selection<Memory>[] = [];

  function plan(descriptor: Descriptor): Kernel<Memory> {
    const operation = operationOf(descriptor);
    const { length } = operation;
    if (!length) return kernelOf(operation, descriptor, select(operation, descriptor));
    let selection = shared.find(
      ({ descriptor: planned }) => asksTheSame(planned, descriptor) && length.sharesPlan(planned, descriptor),
    );
    if (!selection && shared.unshift((selection = select(operation, descriptor))) > MAX_SHARED_SELECTIONS) shared.pop();
    return kernelOf(operation, descriptor, selection);
  }

  return {
    ...engine,
    plan,
    derivedBytes: () => copies.bytes,
    free(memory) {
      copies.release(memory);
      engine.free(memory);
    },
    close() {
      copies.giveWay(Infinity);
      return engine.close();
    },
  };
}

function asksTheSame({ op, request }: Descriptor, other: Descriptor): boolean {
  const { sku, maxWorkspaceBytes } = other.request;
  return op === other.op && request.sku === sku && request.maxWorkspaceBytes === maxWorkspaceBytes;
}

/** `inputs` may lack the optional ones at its end. */
function listOf<T>(inputs: readonly (T | undefined)[], count: number, out: T): (T | undefined)[] {
  // A literal is the cheapest array to make, which shows in a small product.
  if (count === 5) return [inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], out];
  const operands = new Array<T | undefined>(count + 1);
  for (let i = 0; i < count; i++) operands[i] = inputs[i];
  operands[count] = out;
  return operands;
}

function kernelOf<Memory>(
  operation: CpuOperation,
  descriptor: Descriptor,
  { built, candidates }: Selection<Memory>,
): Kernel<Memory> {
  const { candidate, tile, workspaceBytes, compiled } = built;
  const { name, order, exactFma } = candidate;
  const length = operation.length?.of(descriptor);
  const count = typeof operation.inputs === 'number' ? operation.inputs : operation.inputs(descriptor);
  const scalars = operation.scalars?.(descriptor) ?? [];
  return {
    name,
    order,
    exactFma,
    tile,
    workspaceBytes,
    candidates,
    takesScalars: true,
    features: FEATURES,
    panelBytes: operation.panelBytes?.(descriptor),
    run(inputs, out, extra) {
      const operands = listOf(inputs, count, out);
      if (extra?.outputs) operands.push(...extra.outputs);
      const given = extra?.scalars ?? scalars;
      compiled.run(operands, length === undefined ? given : [...given, length]);
    },
  };
}

function isOutOfMemory(error: unknown): boolean {
  return error instanceof WarpweftError && error.code === 'OUT_OF_MEMORY';
}

function smaller<T extends { readonly workspaceBytes: number }>(one: T, other: T): T {
  return other.workspaceBytes < one.workspaceBytes ? other : one;
}

function sequence<Memory>(jobs: readonly CompiledJob<Memory>[]): CompiledJob<Memory> {
  if (jobs.length === 1) return jobs[0];
  return {
    workspaceBytes: jobs.reduce((most, { workspaceBytes }) => Math.max(most, workspaceBytes), 0),
    run(operands, scalars) {
      for (const job of jobs) job.run(operands, scalars);
    },
  };
}
