// Rounds results as the portable epilogue does, but to bfloat16 with the instruction that sm_80 and later have for it.
import type { DType } from '@warpweft/dtype';
import { encodeElement } from '@warpweft/gpu';
import { constant, type KernelBuilder, type Value } from '@warpweft/kernel-ir';

import { issue } from '../ptx/instructions.js';

export function encodeResult(k: KernelBuilder, value: Value, dtype: DType): Value {
  if (dtype !== 'bfloat16' || value.type !== 'f32') return encodeElement(k, value, dtype);
  const bits = k.variable('narrowed', constant('u32', 0));
  issue(k, { name: 'cvt.bf16x2' }, [bits], [constant('f32', 0), value]);
  return bits;
}
