// The instructions that the kernels use, as functions from expressions to an expression.
import { F32, F64, I32, I64, signed, unsigned, V128, type Code, type Type } from './binary.js';

/** An expression. Using it twice computes it twice: `Builder.let` keeps its result. */
export interface Value {
  readonly type: Type;
  readonly code: Code;
}

/** A number stands for a constant of the type that the instruction takes, in every lane. */
export type Argument = Value | number;
export type Instruction = (...operands: Argument[]) => Value;
type Constant = (value: number) => Value;

export const VECTOR_BYTES = 16;
/** The address of the cache line of zeros that every memory starts with. They are zero in every dtype. */
export const ZEROS = 0;

function simd(opcode: number): Code {
  return [0xfd, unsigned(opcode)];
}

function int(value: number): Value {
  return { type: I32, code: [0x41, signed(value | 0)] };
}

export function codeOf(operand: Argument, constant: Constant = int): Code {
  return (typeof operand === 'number' ? constant(operand) : operand).code;
}

function instruction(type: Type, opcode: Code, constant: Constant = int): Instruction {
  return (...operands) => ({ type, code: [operands.map((operand) => codeOf(operand, constant)), opcode] });
}

/** The vector that has the bits of a typed array. */
export function vectorOf(lanes: ArrayBufferView): Value {
  return { type: V128, code: Uint8Array.of(0xfd, 0x0c, ...new Uint8Array(lanes.buffer)) };
}

function vectorInstructions<Name extends string>(
  opcodes: Record<Name, number>,
  constant: Constant = int,
): Record<Name, Instruction> {
  const entries = Object.entries<number>(opcodes).map(([name, code]) => [
    name,
    instruction(V128, simd(code), constant),
  ]);
  return Object.fromEntries(entries) as Record<Name, Instruction>;
}

export const i32 = {
  constant: int,
  eq: instruction(I32, 0x46),
  ne: instruction(I32, 0x47),
  gt: instruction(I32, 0x4a),
  ge: instruction(I32, 0x4e),
  add: instruction(I32, 0x6a),
  sub: instruction(I32, 0x6b),
  mul: instruction(I32, 0x6c),
  div: instruction(I32, 0x6d),
  and: instruction(I32, 0x71),
  or: instruction(I32, 0x72),
  rotateLeft: instruction(I32, 0x77),
  fromI64: instruction(I32, 0xa7),
  load: (address: Value, offset = 0): Value => ({ type: I32, code: [address.code, 0x28, 0, unsigned(offset)] }),
  store: (bytes: 1 | 2 | 4, address: Value, value: Value, offset: number): Code => [
    address.code,
    value.code,
    { 1: 0x3a, 2: 0x3b, 4: 0x36 }[bytes],
    0,
    unsigned(offset),
  ],
};

export const i64 = { fromF64: instruction(I64, [0xfc, 6]), unsignedFromF64: instruction(I64, [0xfc, 7]) };
export const f32 = {
  fromI64: instruction(F32, 0xb4),
  fromU64: instruction(F32, 0xb5),
  fromF64: instruction(F32, 0xb6),
};
export const f64 = { fromI64: instruction(F64, 0xb9), fromU64: instruction(F64, 0xba) };

export const v128 = {
  ...vectorInstructions({ and: 0x4e, andNot: 0x4f, or: 0x50, xor: 0x51, select: 0x52 }, (bits) =>
    vectorOf(new Uint32Array(4).fill(bits)),
  ),
  zero: vectorOf(new Uint8Array(VECTOR_BYTES)),
  anyTrue: instruction(I32, simd(0x53)),
};

/** What vectors of every kind of number have. */
export interface Lanes extends Record<'add' | 'sub' | 'mul' | 'ne' | 'lt' | 'splat', Instruction> {
  readonly laneBytes: number;
  readonly constant: Constant;
  readonly extract: (vector: Value, lane: number) => Value;
  readonly replace: (vector: Value, lane: number, scalar: Value) => Value;
}

function lanesOf<Name extends string>(
  scalar: Type,
  constant: Constant,
  { splat, extract }: { splat: number; extract: number },
  opcodes: Record<Name | 'add' | 'sub' | 'mul' | 'ne' | 'lt', number>,
): Lanes & Record<Name, Instruction> {
  const lanes: Omit<Lanes, 'add' | 'sub' | 'mul' | 'ne' | 'lt'> = {
    laneBytes: scalar === I32 || scalar === F32 ? 4 : 8,
    constant,
    splat: instruction(V128, simd(splat)),
    extract: (vector, lane) => ({ type: scalar, code: [vector.code, simd(extract), lane] }),
    replace: (vector, lane, value) => ({ type: V128, code: [vector.code, value.code, simd(extract + 1), lane] }),
  };
  return { ...vectorInstructions(opcodes, constant), ...lanes };
}

export const i8x16 = vectorInstructions({ splat: 0x0f, lt: 0x25, sub: 0x71 });

// prettier-ignore
export const i16x8 = vectorInstructions({
  eq: 0x2d, extend: 0x87, extendUnsigned: 0x89, shiftLeft: 0x8b, shiftRightSigned: 0x8c, shiftRight: 0x8d, add: 0x8e, relaxedDot: 0x112,
});

// prettier-ignore
export const i32x4 = {
  ...lanesOf(I32, (value) => vectorOf(new Int32Array(4).fill(value)), { splat: 0x11, extract: 0x1b }, {
    ne: 0x38, lt: 0x39, gt: 0x3b, add: 0xae, sub: 0xb1, mul: 0xb5, minUnsigned: 0xb7, max: 0xb8,
    extend: 0xa7, extendUnsigned: 0xa9, dotPairs: 0xba, relaxedDotAdd: 0x113, fromF32: 0xf8,
  }),
  ...vectorInstructions({ shiftLeft: 0xab, shiftRightSigned: 0xac, shiftRight: 0xad }),
};

// prettier-ignore
export const i64x2 = {
  ...lanesOf(I64, (value) => vectorOf(new BigInt64Array(2).fill(BigInt(value))), { splat: 0x12, extract: 0x1d }, {
    ne: 0xd7, lt: 0xd8, add: 0xce, sub: 0xd1, mul: 0xd5, extend: 0xc7, extendUnsigned: 0xc9,
  }),
  ...vectorInstructions({ shiftLeft: 0xcb }),
};

/** `min` and `max` give their first operand where either is NaN. `relaxedMadd` may fuse, and some runtimes lack it. */
export type FloatLanes = Lanes &
  Record<'abs' | 'neg' | 'sqrt' | 'div' | 'min' | 'max' | 'eq' | 'gt' | 'relaxedMadd', Instruction>;

// prettier-ignore
export const f32x4 = lanesOf(F32, (value) => vectorOf(new Float32Array(4).fill(value)), { splat: 0x13, extract: 0x1f }, {
  ne: 0x42, lt: 0x43, gt: 0x44, abs: 0xe0, neg: 0xe1, add: 0xe4, sub: 0xe5, mul: 0xe6, div: 0xe7, min: 0xea, max: 0xeb,
  eq: 0x41, sqrt: 0xe3, relaxedMadd: 0x105, fromI32: 0xfa, fromU32: 0xfb, demote: 0x5e, nearest: 0x6a,
});

// prettier-ignore
export const f64x2 = lanesOf(F64, (value) => vectorOf(new Float64Array(2).fill(value)), { splat: 0x14, extract: 0x21 }, {
  ne: 0x48, lt: 0x49, gt: 0x4a, abs: 0xec, neg: 0xed, add: 0xf0, sub: 0xf1, mul: 0xf2, div: 0xf3, min: 0xf6, max: 0xf7,
  eq: 0x47, sqrt: 0xef, relaxedMadd: 0x107, promote: 0x5f,
});

/** Elements of `width` bytes, of which element i is number `pick(i)` of the two vectors side by side. */
export function shuffle(first: Value, second: Value, width: number, pick: (element: number) => number): Value {
  const byteAt = (byte: number): number => (pick(Math.floor(byte / width)) * width + (byte % width)) % 32;
  const bytes = Array.from({ length: VECTOR_BYTES }, (_, byte) => byteAt(byte));
  return { type: V128, code: [first.code, second.code, simd(0x0d), bytes] };
}

/** The elements of the two vectors in turn, from element `start` of each. */
export function zip(first: Value, second: Value, width: number, start: number): Value {
  return shuffle(first, second, width, (i) => start + (i >> 1) + (i & 1) * (VECTOR_BYTES / width));
}

/** The address of a row, or of anything else that repeats every `pitch` bytes. */
export function rowAt(first: Value, pitch: Value, index: number): Value {
  return index === 0 ? first : i32.add(first, i32.mul(pitch, index));
}

function access(opcode: number, offset: number): Code {
  return [simd(opcode), 0, unsigned(offset)];
}

/** So many bytes, over and over. */
export function loadSplat(bytes: number, address: Value, offset = 0): Value {
  return { type: V128, code: [address.code, access(bytes === VECTOR_BYTES ? 0 : 0x07 + Math.log2(bytes), offset)] };
}

/** So many bytes, at the start of a vector. */
export function load(bytes: number, address: Value, offset = 0): Value {
  if (bytes !== 4 && bytes !== 8) return loadSplat(bytes, address, offset);
  return { type: V128, code: [address.code, access(bytes === 4 ? 0x5c : 0x5d, offset)] };
}

export function loadLane(bytes: number, address: Value, vector: Value, lane: number): Value {
  return { type: V128, code: [address.code, vector.code, access(0x54 + Math.log2(bytes), 0), lane] };
}

/** Stores one lane of so many bytes. */
export function store(bytes: number, address: Value, vector: Value, offset = 0, lane = 0): Code {
  const opcode = bytes === VECTOR_BYTES ? access(0x0b, offset) : [access(0x58 + Math.log2(bytes), offset), lane];
  return [address.code, vector.code, opcode];
}
