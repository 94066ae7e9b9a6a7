// The whole language, as plain data. A printer handles these unions and nothing else.
// Every value is a scalar: vectors exist only as loads and stores of several neighbouring elements.

export type IntegerType = 'i32' | 'u32' | 'i64' | 'u64';
export type FloatType = 'f32' | 'f64';
export type NumberType = IntegerType | FloatType;
export type ValueType = NumberType | 'bool';

/**
 * What memory holds. The narrow integers load as `i32` or `u32`, and a store keeps the low bits. `f16` and `bf16` load
 * and store as `u16` does, as bit patterns; they only declare the memory so that matrix instructions accept it.
 */
export type ElementType = NumberType | 'i8' | 'u8' | 'i16' | 'u16' | 'f16' | 'bf16';

/** An operand of the launch. Element 0 is the operand's first. Two of them may be views of one allocation. */
export interface GlobalMemory {
  readonly space: 'global';
  readonly name: string;
  readonly element: ElementType;
  readonly writable: boolean;
}

/** An array that the threads of a block share. It starts with any contents. */
export interface SharedMemory {
  readonly space: 'shared';
  readonly name: string;
  readonly element: ElementType;
  readonly length: number;
  /** At least 16. */
  readonly alignmentBytes: number;
}

export type Memory = GlobalMemory | SharedMemory;

/** Integers of 64 bits are bigints, booleans are 0 and 1, and floats are finite. */
export interface Constant {
  readonly kind: 'constant';
  readonly type: ValueType;
  readonly value: number | bigint;
}

/** A number that the host passes with each launch. */
export interface Parameter {
  readonly kind: 'parameter';
  readonly type: NumberType;
  readonly name: string;
  /** Within the packed arguments. */
  readonly byteOffset: number;
}

/** A named value of one thread. Names are unique in a kernel, and end in a number, so none is a keyword. */
export interface Local {
  readonly kind: 'local';
  readonly type: ValueType;
  readonly name: string;
  readonly mutable: boolean;
}

/** Blocks are one-dimensional, and grids three-dimensional. */
export interface Builtin {
  readonly kind: 'builtin';
  readonly type: 'u32';
  readonly name: 'thread' | 'blockX' | 'blockY' | 'blockZ' | 'gridX' | 'gridY';
}

/**
 * - `neg`, `abs`: floats. `not`: booleans. `exp2`: `f32`, to a few units in the last place.
 * - `reciprocal`: `f32` from 2⁻¹²⁶ to 2¹²⁶ in magnitude, the quickest way: to a few units in the last place.
 * - `sqrt`: floats, rounded correctly where the target can, and otherwise to a few units in the last place.
 * - `convert`: between integers it wraps, extending by the source's sign; to a float it rounds to nearest even; from a
 *   float to an integer it truncates and saturates, NaN giving 0. Never to or from `bool`.
 * - `reinterpret`: the same bits, as another type of the same width.
 * - `fromHalf`: the `f32` that the binary16 in the low bits of a `u32` stands for. `toHalf`: back, to nearest even.
 *   Both keep subnormals.
 */
export type UnaryOp =
  'neg' | 'abs' | 'not' | 'exp2' | 'reciprocal' | 'sqrt' | 'convert' | 'reinterpret' | 'fromHalf' | 'toHalf';

/**
 * Both sides have one type, except that a shift count is a `u32` below the width. Integers wrap. Floats round at each
 * step, and a target that can forbid fusing does. `rem` and integer `div` are for unsigned integers. `min` and `max`
 * give NaN if either side is NaN, and of two zeros either. `and`, `or` and `xor` also take booleans. Comparisons with
 * NaN are false, except `ne`.
 */
export type BinaryOp =
  | 'add'
  | 'sub'
  | 'mul'
  | 'div'
  | 'rem'
  | 'min'
  | 'max'
  | 'and'
  | 'or'
  | 'xor'
  | 'shl'
  | 'shr'
  | 'lt'
  | 'le'
  | 'eq'
  | 'ne';

export interface Unary {
  readonly kind: 'unary';
  readonly type: ValueType;
  readonly op: UnaryOp;
  readonly operand: Expression;
}

export interface Binary {
  readonly kind: 'binary';
  readonly type: ValueType;
  readonly op: BinaryOp;
  readonly left: Expression;
  readonly right: Expression;
}

/** `left · right + addend` for floats, rounded once. */
export interface Fma {
  readonly kind: 'fma';
  readonly type: ValueType;
  readonly left: Expression;
  readonly right: Expression;
  readonly addend: Expression;
}

/** Both sides may be evaluated. */
export interface Select {
  readonly kind: 'select';
  readonly type: ValueType;
  readonly condition: Expression;
  readonly ifTrue: Expression;
  readonly ifFalse: Expression;
}

/** Has no effects and reads no memory. It is evaluated where a statement uses it. */
export type Expression = Constant | Parameter | Local | Builtin | Unary | Binary | Fma | Select;

/** `index` counts elements: a `u32`, or in global memory also a `u64`. */
export interface Address {
  readonly kind: 'address';
  readonly memory: Memory;
  readonly index: Expression;
}

/**
 * Loads 1, 2, 4, 8 or 16 neighbouring elements, 16 bytes at most, from an address that is aligned to their size.
 * Where `guard` is false they are all zero, and the address may be anything.
 */
export interface Load {
  readonly kind: 'load';
  readonly results: readonly Local[];
  readonly address: Address;
  readonly guard?: Expression;
}

/** The counterpart of a load. It disturbs no other element, however narrow, even one that another thread stores. */
export interface Store {
  readonly kind: 'store';
  readonly values: readonly Expression[];
  readonly address: Address;
  readonly guard?: Expression;
}

/** `for (counter = start; counter < end; counter += step)`, unsigned. The body changes neither `end` nor `step`. */
export interface Loop {
  readonly kind: 'loop';
  readonly counter: Local;
  readonly start: Expression;
  readonly end: Expression;
  readonly step: Expression;
  readonly body: readonly Statement[];
}

export interface Branch {
  readonly kind: 'branch';
  readonly condition: Expression;
  readonly body: readonly Statement[];
  readonly otherwise: readonly Statement[];
}

/** Gives each thread the 32-bit `value` of thread `thread ^ mask`, which is in its subgroup. All threads take part. */
export interface Shuffle {
  readonly kind: 'shuffle';
  readonly result: Local;
  readonly value: Expression;
  readonly mask: number;
}

/** A variable of a type that only one target has, such as a subgroup matrix. Only its instructions use it. */
export interface Fragment {
  readonly kind: 'fragment';
  readonly name: string;
  /** As the target spells it. */
  readonly typeName: string;
}

/** A backend extends this with what its printer needs to know. */
export interface Instruction {
  readonly name: string;
}

/** An instruction that only one target has. Its outputs are declared already, and it may read them too. */
export interface Native {
  readonly kind: 'native';
  readonly instruction: Instruction;
  readonly outputs: readonly (Local | Fragment)[];
  readonly inputs: readonly (Expression | Address | Fragment)[];
}

export type Statement =
  | { readonly kind: 'declare'; readonly local: Local; readonly value: Expression }
  | { readonly kind: 'assign'; readonly local: Local; readonly value: Expression }
  | { readonly kind: 'declareFragment'; readonly fragment: Fragment }
  /** Waits for the whole block, and orders its accesses to shared memory. */
  | { readonly kind: 'barrier' }
  | { readonly kind: 'return' }
  | Load
  | Store
  | Loop
  | Branch
  | Shuffle
  | Native;

export interface KernelDefinition {
  readonly name: string;
  readonly threads: number;
  readonly buffers: readonly GlobalMemory[];
  /** In order and naturally aligned, as in a C struct. */
  readonly parameters: readonly Parameter[];
  readonly shared: readonly SharedMemory[];
  readonly body: readonly Statement[];
}
