// A GPU for `cuda({ driver })`. Its shape is that of the backend's driver interface, which this package may not import.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import { architectures, type Architecture } from './architectures.js';
import { SimulatedContext } from './context.js';

export interface SimulatedDriverOptions {
  /** Default 'sm_80'. */
  readonly arch?: Architecture;
  /** Allocations beyond this fail as they would on a full GPU. Default 16 GiB. */
  readonly memoryBytes?: number;
}

/** To be passed to `cuda({ driver })`. Its members may change between releases. */
export interface SimulatedDriver {
  open(index: number): Promise<SimulatedContext>;
}

const OPTION_NAMES = ['arch', 'memoryBytes'];

/** One simulated GPU, which runs every kernel with race detection, within the limits of its architecture. */
export function simulatedDriver(options: SimulatedDriverOptions = {}): SimulatedDriver {
  const { arch, memoryBytes } = resolveOptions(options);
  return {
    open(index) {
      if (index === 0) return Promise.resolve(new SimulatedContext(arch, memoryBytes));
      const message = `cuda: there is no GPU with index ${index}; the simulator has one, with index 0`;
      return Promise.reject(new WarpweftError('BACKEND_UNAVAILABLE', message));
    },
  };
}

function resolveOptions(options: SimulatedDriverOptions): Required<SimulatedDriverOptions> {
  const refuse = (problem: string): Error => new WarpweftError('INVALID_ARGUMENT', `simulatedDriver: ${problem}`);
  if (typeof options !== 'object' || options === null) throw refuse(`options must be an object, not ${show(options)}`);
  const unknown = Object.keys(options).find((key) => !OPTION_NAMES.includes(key));
  if (unknown !== undefined) throw refuse(`unknown option ${show(unknown)}; it takes ${OPTION_NAMES.join(', ')}`);
  const { arch = 'sm_80', memoryBytes = 16 * 2 ** 30 } = options;
  const known = Object.keys(architectures);
  if (!known.includes(arch)) throw refuse(`arch must be one of ${known.join(', ')}, not ${show(arch)}`);
  if (!Number.isSafeInteger(memoryBytes) || memoryBytes < 1) {
    throw refuse(`memoryBytes must be a whole number of at least 1, not ${show(memoryBytes)}`);
  }
  return { arch, memoryBytes };
}
