// Joins the planner to an engine: picks the first candidate that meets the request, and makes a kernel of its plan.
import { encode, WarpweftError } from '@warpweft/dtype';
import type { Backend, Binding, Descriptor, Kernel } from '@warpweft/tensor/backend';

import { DerivedCopies } from './derived.js';
import type { CpuInfo, Engine, CompiledJob } from './engine.js';
import { candidatesFor } from './plan/candidates.js';
import type { Candidate, Derived, CpuPlan } from './plan/plan.js';
import { plainestPlan, unpackedTwin } from './unpacked.js';

type Runner<Memory> = Pick<Kernel<Memory>, 'run' | 'workspaceBytes'>;
type Unlisted<Memory> = Omit<Kernel<Memory>, 'candidates'>;

export function createBackend<Memory extends object>(
  engine: Engine<Memory>,
  maxDerivedBytes?: number,
): Backend<Memory, CpuInfo> {
  const copies = new DerivedCopies(engine, maxDerivedBytes);
  engine.onShortage((byteLength) => copies.giveWay(byteLength));
  engine.onQueuedFailure?.(() => copies.giveWay(Infinity));
  let ones: Binding<Memory> | undefined;

  function onesBinding(): Binding<Memory> {
    if (ones) return ones;
    const bytes = Uint8Array.of(...encode([1], 'float64'), ...encode([1], 'float32'));
    const buffer = engine.allocate(bytes.length, false);
    engine.upload(buffer, 0, bytes);
    return (ones = { buffer, offset: 0 });
  }

  function compileJobs({ jobs }: Pick<CpuPlan, 'jobs'>): CompiledJob<Memory> {
    return sequence(jobs.map((job) => engine.compile(job)));
  }

  /** A plan that keeps nothing: its copy, if it has one, is workspace. `lastResort` needs no such copy. */
  function compile(plan: CpuPlan, lastResort?: () => CpuPlan): Runner<Memory> {
    const { derived, takesOnes } = plan;
    const main = compileJobs(plan);
    if (takesOnes) return { ...main, run: ([first, , ...rest], out) => main.run([first, onesBinding(), ...rest], out) };
    if (!derived) return { ...main, run: (inputs, out) => main.run(inputs, out) };

    const derive = compileJobs(derived);
    let standIn: Runner<Memory> | undefined;
    return {
      workspaceBytes: Math.max(main.workspaceBytes, derive.workspaceBytes) + derived.byteLength,
      run(inputs, out) {
        let memory;
        try {
          memory = engine.allocate(derived.byteLength, false);
          derive.run(inputs, out, memory);
          return main.run(inputs, out, memory);
        } catch (error) {
          if (!lastResort || !isOutOfMemory(error) || (memory && plan.jobs.length > 1)) throw error;
        } finally {
          if (memory) engine.free(memory);
        }
        (standIn ??= compile(lastResort())).run(inputs, out);
      },
    };
  }

  /** A plan that keeps the copy of a constant. Any run may have to be `unpacked`, so that one's workspace counts. */
  function compileKeeping(plan: CpuPlan, derived: Derived, unpacked: Runner<Memory>): Runner<Memory> {
    const [main, derive] = [compileJobs(plan), compileJobs(derived)];
    const derivation = { key: JSON.stringify(derived.jobs), byteLength: derived.byteLength };
    const index = derived.source === 'first' ? 0 : 1;
    return {
      workspaceBytes: Math.max(main.workspaceBytes, derive.workspaceBytes, unpacked.workspaceBytes),
      run(inputs, out) {
        try {
          const source = inputs[index] as Binding<Memory>;
          copies.inUse = copies.obtain(source, derivation, (memory) => derive.run(inputs, out, memory));
          if (copies.inUse) return main.run(inputs, out, copies.inUse);
        } catch (error) {
          // A job that gets no workspace has written nothing, but one before it may have overwritten the addend.
          if (!isOutOfMemory(error) || (copies.inUse && plan.jobs.length > 1)) throw error;
        } finally {
          copies.inUse = undefined;
        }
        unpacked.run(inputs, out);
      },
    };
  }

  function kernelOf(descriptor: Descriptor, candidate: Candidate, isCompact: boolean): Unlisted<Memory> {
    const { name, order, exactFma } = candidate;
    const plan = candidate.plan(isCompact);
    const about = { name, order, exactFma, tile: plan.tile };
    if (!plan.derived?.isConstant) return { ...about, ...compile(plan) };
    const twin = unpackedTwin(descriptor, engine.machine, { name, isCompact, plan });
    const unpacked = compile(twin, () => plainestPlan(descriptor, engine.machine));
    return { ...about, ...compileKeeping(plan, plan.derived, unpacked) };
  }

  /** The candidate's fastest kernel within the workspace limit, or else its smallest. */
  function fit(descriptor: Descriptor, candidate: Candidate): Unlisted<Memory> {
    const fastest = kernelOf(descriptor, candidate, false);
    if (fastest.workspaceBytes <= descriptor.request.maxWorkspaceBytes) return fastest;
    return smaller(fastest, kernelOf(descriptor, candidate, true));
  }

  function plan(descriptor: Descriptor): Kernel<Memory> {
    const { sku, maxWorkspaceBytes } = descriptor.request;
    const candidates = candidatesFor(descriptor, engine.machine);
    if (candidates.length === 0)
      throw new WarpweftError('UNSUPPORTED_DTYPE', `${descriptor.op}: this engine has no kernel for the dtype`);
    const named = candidates.find(({ name }) => name === sku);
    if (maxWorkspaceBytes === Infinity)
      return { ...fit(descriptor, named ?? candidates[0]), candidates: candidates.map(({ name }) => name) };

    const kernels = candidates.flatMap((candidate) => {
      try {
        return [fit(descriptor, candidate)];
      } catch (error) {
        // That some other candidate is beyond the engine's limits is no reason to refuse the call.
        const isBeyondLimits = error instanceof WarpweftError && error.code === 'LIMIT_EXCEEDED';
        if (!isBeyondLimits || candidate === (named ?? candidates[0])) throw error;
        return [];
      }
    });
    const allowed = kernels.filter(({ workspaceBytes }) => workspaceBytes <= maxWorkspaceBytes);
    // Where nothing meets the request, the device says so: it is given the kernel that comes closest.
    const chosen = kernels.find(({ name }) => name === sku) ?? allowed.at(0) ?? kernels.reduce(smaller);
    return { ...chosen, candidates: allowed.map(({ name }) => name) };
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

function isOutOfMemory(error: unknown): boolean {
  return error instanceof WarpweftError && error.code === 'OUT_OF_MEMORY';
}

function smaller<T extends { readonly workspaceBytes: number }>(one: T, other: T): T {
  return other.workspaceBytes < one.workspaceBytes ? other : one;
}

function sequence<Memory>(programs: readonly CompiledJob<Memory>[]): CompiledJob<Memory> {
  if (programs.length === 1) return programs[0];
  return {
    workspaceBytes: programs.reduce((most, { workspaceBytes }) => Math.max(most, workspaceBytes), 0),
    run(inputs, out, derived) {
      for (const program of programs) program.run(inputs, out, derived);
    },
  };
}
