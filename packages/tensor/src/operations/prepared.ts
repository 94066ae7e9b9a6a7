// The middle of every call: from a contract's description of a problem to the backend's kernel for it.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

import type { Backend, Kernel, RunArguments } from '../backend/types.js';
import { invalidArgument } from '../options.js';
import type { Contract, Description, Signature } from './contract.js';

export interface Prepared {
  readonly contract: Contract;
  readonly signature: Signature;
  readonly description: Description;
  readonly kernel: Kernel<unknown>;
  /** With the signature's own scalars. */
  readonly extra: RunArguments<unknown>;
}

export function prepare(backend: Backend, contract: Contract, signature: Signature): Prepared {
  const description = contract.describe(signature);
  const { descriptor, scalars = [] } = description;
  const kernel = backend.plan(descriptor);
  const { sku, maxWorkspaceBytes } = descriptor.request;
  if (sku !== undefined && kernel.name !== sku) {
    throw invalidArgument(
      contract.name,
      `sku ${show(sku)} cannot run this; the candidates are ${kernel.candidates.join(', ')}`,
    );
  }
  const lacking = description.features?.find((feature) => !kernel.features?.includes(feature));
  if (lacking) throw invalidArgument(contract.name, `this ${backend.info.backend} device cannot apply '${lacking}'`);
  if (kernel.workspaceBytes > maxWorkspaceBytes) {
    const problem = `${kernel.name} needs ${kernel.workspaceBytes} bytes of workspace, but maxWorkspaceBytes is ${maxWorkspaceBytes}`;
    throw new WarpweftError('LIMIT_EXCEEDED', `${contract.name}: ${problem}`);
  }
  return { contract, signature, description, kernel, extra: { scalars } };
}
