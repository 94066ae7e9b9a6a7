// The bits that a literal stands for.
import type { FloatLiteral, IntegerLiteral } from '@warpweft/ptx-opt';
import { floatLiteral, floatValue } from '@warpweft/ptx-opt/internal';

import { codecOf } from '../numbers/formats.js';
import { bitsOf } from './types.js';

export function bitsOfLiteral(literal: IntegerLiteral | FloatLiteral, type: string): bigint {
  const width = bitsOf(type) === 64 ? 64 : 32;
  if (literal.kind === 'integer') {
    return type === 'f32' || type === 'f64' ? floatLiteral(Number(literal.value), width).bits : literal.value;
  }
  if (type === 'f16' || type === 'bf16') return BigInt(codecOf(type).encode(floatValue(literal)));
  return literal.width === width ? literal.bits : floatLiteral(floatValue(literal), width).bits;
}

/** Stores the low bytes of `bits`, least significant first. */
export function storeBits(bytes: Uint8Array, offset: number, byteLength: number, bits: bigint): void {
  for (let i = 0; i < byteLength; i++) bytes[offset + i] = Number(BigInt.asUintN(8, bits >> BigInt(8 * i)));
}
