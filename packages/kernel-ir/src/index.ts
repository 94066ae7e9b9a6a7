// A small typed language for GPU kernels. All of it may change between releases.
export { KernelBuilder, type Variable } from './builder.js';
export { C_OPERATORS, indent, spellBlock, spellCall, spellExpression } from './c-syntax.js';
export type { ExpressionSyntax, StatementSyntax } from './c-syntax.js';
export { sharedLayoutOf, statementsIn } from './inspect.js';
export { argumentsForBlocks, createLaunch, foldGrid, type Grid, type Launch } from './launch.js';
export { exp, expm1NearZero, log, polynomial } from './math.js';
export type * from './nodes.js';
export { reduceBlock, type Reduction } from './reduce.js';
export { buffer, fixed, index, scalar } from './spec.js';
export type { Argument, Bound, BufferArgument } from './spec.js';
export { bytesOf, isFloat, isSigned, isWide, loadedType, MAX_VECTOR_BYTES } from './types.js';
export { all, constant, Value, type ValueLike } from './value.js';
