// An application can end up with two copies of this package, and neither can use the other's tensors or devices.
import { show } from '@warpweft/dtype/internal';

const COPY = /* @__PURE__ */ Symbol.for('warpweft.copy');
const THIS_COPY = {};

export function markAsOurs(prototype: object): void {
  Object.defineProperty(prototype, COPY, { value: THIS_COPY });
}

/** Like `show`, for what was given in place of a tensor or a device. */
export function showStranger(value: unknown): string {
  const copy = (value as { [COPY]?: object } | null | undefined)?.[COPY];
  if (copy === undefined || copy === THIS_COPY) return show(value);
  const remedy = 'npm ls warpweft @warpweft/tensor lists the copies, and npm dedupe may leave one';
  return `${show(value)} from another copy of Warpweft, and two copies share nothing; ${remedy}`;
}
