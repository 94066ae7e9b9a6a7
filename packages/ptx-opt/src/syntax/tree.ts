// The syntax tree of a PTX module. Nodes are plain immutable data, so passes share whatever they leave alone.
// Keywords are stored without their leading dot: `.shared` is 'shared'. `line` counts from 1, and is absent on
// nodes that were built by hand.

/** A register declared with `.reg`. Its name need not start with `%`, and inner blocks may declare it again. */
export interface Register {
  readonly kind: 'register';
  readonly name: string;
  /** What follows a dot: a vector element (`x`), or the byte selector of a video instruction (`b0`). */
  readonly component?: string;
  /** `!` on a predicate, `-` on anything else. */
  readonly negation?: '!' | '-';
  /** The 5 of `%r1+5`: an input whose value is the register's plus this integer, wrapped to the register's width. */
  readonly offset?: bigint;
}

/** A read-only value that the machine provides, named in full: `%tid.x`, `%laneid`. */
export interface SpecialRegister {
  readonly kind: 'special';
  readonly name: string;
  /** The 5 of `%laneid+5`. */
  readonly offset?: bigint;
}

/** The name of a variable, parameter, function or label, plus a number of bytes. */
export interface SymbolReference {
  readonly kind: 'symbol';
  readonly name: string;
  readonly offset: bigint;
}

/** From -2^63 to 2^64 - 1. `WARP_SZ` and constant expressions are folded while parsing. */
export interface IntegerLiteral {
  readonly kind: 'integer';
  readonly value: bigint;
}

/** IEEE bits: 32 of them for `0f3F800000`, and 64 for `0d…` and for decimal literals such as `1.5`. */
export interface FloatLiteral {
  readonly kind: 'float';
  readonly width: 32 | 64;
  readonly bits: bigint;
}

/** `[base + offset]`, in bytes. An absolute address has no base. */
export interface Address {
  readonly kind: 'address';
  readonly base?: Register | SpecialRegister | SymbolReference;
  readonly offset: bigint;
  /** Written `[base+0]`, for which a debug build has other machine code than for `[base]`. */
  readonly addsZero?: true;
  /** What follows the base in a texture, surface or tensor operand: `[map, {x, y}]`. */
  readonly coordinates?: readonly Operand[];
  /** Written `[…].unified`. */
  readonly unified?: true;
}

/** `array[index + offset]`, in elements. */
export interface ArrayElement {
  readonly kind: 'element';
  readonly name: string;
  readonly index?: Register;
  readonly offset: bigint;
}

/** A vector is `{a, b}`, a list is the `(a, b)` of a call, and a pair is the two results `a|b`. */
export interface OperandGroup {
  readonly kind: 'vector' | 'list' | 'pair';
  readonly elements: readonly Operand[];
}

/** `_`, a result that is thrown away. */
export interface Sink {
  readonly kind: 'sink';
}

export type Operand =
  | Register
  | SpecialRegister
  | SymbolReference
  | IntegerLiteral
  | FloatLiteral
  | Address
  | ArrayElement
  | OperandGroup
  | Sink;

/** `@!%p ld.global.f32 %f1, [%rd1];` has the op 'ld' and the modifiers 'global' and 'f32', in the order written. */
export interface Instruction {
  readonly kind: 'instruction';
  readonly guard?: Register;
  readonly op: string;
  readonly modifiers: readonly string[];
  readonly operands: readonly Operand[];
  readonly line?: number;
}

export interface Label {
  readonly kind: 'label';
  readonly name: string;
  readonly line?: number;
}

/** `{ … }`: the registers, variables and labels declared inside are visible only there. */
export interface Block {
  readonly kind: 'block';
  readonly body: readonly Statement[];
  readonly line?: number;
}

/** A directive that is carried as text: `.loc`, `.file`, `.pragma`, `.section`, `.branchtargets` and the like. */
export interface Directive {
  readonly kind: 'directive';
  readonly name: string;
  /** All that follows the name, with its semicolon if it has one. */
  readonly text: string;
  /** The name that a `.branchtargets`, `.calltargets` or `.callprototype` goes by. */
  readonly label?: string;
  readonly line?: number;
}

export type StateSpace = 'reg' | 'param' | 'local' | 'shared' | 'global' | 'const' | 'tex';
export type Linkage = 'visible' | 'extern' | 'weak' | 'common';

export type Initializer =
  | IntegerLiteral
  | FloatLiteral
  | SymbolReference
  /** `generic(name) + offset`: the generic address of a variable. */
  | { readonly kind: 'generic'; readonly name: string; readonly offset: bigint }
  /** `0xFF00(value)`: the byte of `value` that the mask selects. */
  | { readonly kind: 'masked'; readonly mask: bigint; readonly value: Initializer }
  /** `name = value`, in a texture or sampler. */
  | { readonly kind: 'field'; readonly name: string; readonly value: Initializer }
  | { readonly kind: 'array'; readonly elements: readonly Initializer[] };

/** One declared name. `.reg .b32 a, b;` parses to two of these. */
export interface Variable {
  readonly kind: 'variable';
  readonly linkage?: Linkage;
  readonly space: StateSpace;
  /** The text between the parentheses of `.attribute(…)`. */
  readonly attribute?: string;
  readonly alignBytes?: number;
  /** The 4 of `.v4`. */
  readonly vectorLength?: number;
  readonly type: string;
  /** What a kernel parameter marked `.ptr` points to. */
  readonly pointer?: { readonly space?: StateSpace; readonly alignBytes?: number };
  readonly name: string;
  /** `%r<3>` has the name '%r' and the count 3, and declares %r0, %r1 and %r2. */
  readonly count?: number;
  /** Array sizes, outermost first; `undefined` for `[]`. A scalar has none. */
  readonly dimensions: readonly (number | undefined)[];
  readonly initializer?: Initializer;
  readonly line?: number;
}

export type Statement = Instruction | Label | Variable | Block | Directive;

/** A directive between a function's parameters and its body: `.maxntid 128, 1, 1`, `.noreturn`. */
export interface FunctionAttribute {
  readonly kind: 'attribute';
  readonly name: string;
  readonly values: readonly number[];
  readonly line?: number;
}

/** A kernel (`.entry`) or a device function (`.func`). A prototype has no body. */
export interface PtxFunction {
  readonly kind: 'entry' | 'func';
  readonly linkage?: Linkage;
  /** The text between the parentheses of `.attribute(…)`. */
  readonly attribute?: string;
  readonly name: string;
  readonly results: readonly Variable[];
  readonly parameters: readonly Variable[];
  readonly attributes: readonly (FunctionAttribute | Directive)[];
  readonly body?: readonly Statement[];
  readonly line?: number;
}

export type ModuleItem = PtxFunction | Variable | Directive;

export interface Module {
  readonly kind: 'module';
  /** As written: '8.0'. */
  readonly version: string;
  /** The architecture and its options: ['sm_80', 'debug']. */
  readonly target: readonly string[];
  readonly addressSize?: 32 | 64;
  readonly items: readonly ModuleItem[];
}
