// From the driver's return codes, as cuda.h numbers them, to our errors.
import { WarpweftError, type ErrorCode } from '@warpweft/dtype';
import { printable } from '@warpweft/dtype/internal';
import { unavailable } from '@warpweft/tensor/internal';

interface Meaning {
  readonly results: readonly number[];
  readonly code: ErrorCode;
  readonly advice: string;
  /** Whether the driver refuses all further work in this process. */
  readonly isFatal?: boolean;
}

const RESTART = 'the GPU is unusable until the process restarts';

const meanings: readonly Meaning[] = [
  // OUT_OF_MEMORY
  { results: [2], code: 'OUT_OF_MEMORY', advice: 'dispose of tensors, or stop other programs on this GPU' },
  // STUB_LIBRARY
  { results: [34], code: 'BACKEND_UNAVAILABLE', advice: "take the CUDA toolkit's stubs folder off the library path" },
  // DEVICE_UNAVAILABLE
  { results: [46], code: 'BACKEND_UNAVAILABLE', advice: 'the GPU is busy, or its compute mode forbids another user' },
  // NO_DEVICE
  { results: [100], code: 'BACKEND_UNAVAILABLE', advice: 'check nvidia-smi and CUDA_VISIBLE_DEVICES' },
  // SYSTEM_NOT_READY
  {
    results: [802],
    code: 'BACKEND_UNAVAILABLE',
    advice: "check that the driver's daemons, such as Fabric Manager, run",
  },
  // SYSTEM_DRIVER_MISMATCH, COMPAT_NOT_SUPPORTED_ON_DEVICE
  {
    results: [803, 804],
    code: 'BACKEND_UNAVAILABLE',
    advice: 'the library and the kernel module differ in release; after an update, reboot',
  },
  // JIT_COMPILER_NOT_FOUND
  { results: [221], code: 'BACKEND_UNAVAILABLE', advice: 'reinstall the driver, whose PTX compiler is missing' },
  // UNSUPPORTED_PTX_VERSION
  { results: [222], code: 'BACKEND_UNAVAILABLE', advice: 'update the driver' },
  // JIT_COMPILATION_DISABLED
  { results: [223], code: 'BACKEND_UNAVAILABLE', advice: 'unset CUDA_DISABLE_PTX_JIT' },
  // INVALID_IMAGE, NO_BINARY_FOR_GPU, INVALID_PTX, NOT_FOUND
  { results: [200, 209, 218, 500], code: 'INVALID_PTX', advice: 'please report it, with plan.source' },
  // INVALID_VALUE
  { results: [1], code: 'INVALID_ARGUMENT', advice: 'please report it' },
  // LAUNCH_OUT_OF_RESOURCES
  { results: [701], code: 'LIMIT_EXCEEDED', advice: 'take a smaller tile, such as tileConfigs.simple' },
  // LAUNCH_TIMEOUT
  {
    results: [702],
    code: 'DEVICE_LOST',
    isFatal: true,
    advice: `a GPU that drives a display limits a kernel's time; ${RESTART}`,
  },
  // ILLEGAL_ADDRESS, ASSERT, HARDWARE_STACK_ERROR, ILLEGAL_INSTRUCTION, MISALIGNED_ADDRESS, INVALID_ADDRESS_SPACE,
  // INVALID_PC, LAUNCH_FAILED, TENSOR_MEMORY_LEAK
  {
    results: [700, 710, 714, 715, 716, 717, 718, 719, 721],
    code: 'KERNEL_FAULT',
    isFatal: true,
    advice: `this or an earlier kernel failed; ${RESTART}`,
  },
  // DEINITIALIZED, ECC_UNCORRECTABLE, NVLINK_UNCORRECTABLE, CONTAINED, CONTEXT_IS_DESTROYED, MPS_CLIENT_TERMINATED,
  // EXTERNAL_DEVICE
  { results: [4, 214, 220, 226, 709, 810, 911], code: 'DEVICE_LOST', isFatal: true, advice: RESTART },
];

/** As the addon throws it: with the driver's `result`, or else with one of our codes. */
type AddonError = Error & { readonly result?: number; readonly code?: ErrorCode };

function meaningOf(error: unknown): Meaning | undefined {
  const { result = 0 } = error as AddonError;
  return meanings.find(({ results }) => results.includes(result));
}

export function isFatal(error: unknown): boolean {
  return meaningOf(error)?.isFatal === true;
}

/** `doing` completes "while …". */
export function translateError(doing: string, error: unknown): WarpweftError {
  const { code = (error as AddonError).code ?? 'DEVICE_LOST', advice } = meaningOf(error) ?? {};
  const message = `cuda: while ${doing}, ${printable((error as AddonError).message)}${advice ? `; ${advice}` : ''}`;
  return new WarpweftError(code, message, { cause: error });
}

/** Whatever stops a GPU from opening makes it unavailable, so that a caller can go on to another backend. */
export function translateOpeningError(error: unknown): WarpweftError {
  const { result, message } = error as AddonError;
  const meaning = meaningOf(error);
  const isApt = meaning?.code === 'BACKEND_UNAVAILABLE' || meaning?.code === 'OUT_OF_MEMORY' || meaning?.isFatal;
  const advice = result === undefined ? '' : `; ${isApt ? meaning.advice : 'check that nvidia-smi runs'}`;
  return unavailable('cuda', `${printable(message)}${advice}`, error);
}
