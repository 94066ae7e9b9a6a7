// Finds the variables that an address can point into, by following the arithmetic that made it.
// As in C, an address made by offsetting a variable's is taken to stay inside that variable.
import { Fixpoint, type Equation } from '../../analysis/fixpoint.js';
import type { ResolvedInstruction } from '../../analysis/operations.js';
import type { Value } from '../../analysis/values.js';
import type { Address, ArrayElement, Operand } from '../../syntax/tree.js';
import type { Analysis } from '../pass.js';
import { GLOBAL, type Regions, type RegionTable } from './regions.js';

/** The regions whose addresses went into a value, shifted up by one, and the bit BASELESS. */
type Origin = bigint;
/** The value may be something other than one of those addresses plus an offset: an index, or a loaded pointer. */
const BASELESS: Origin = 1n;

/** Whatever was stored anywhere, and so may be loaded. */
const STORED = Symbol('stored');
/** An origin stands for itself. */
type Node = Value | Origin | typeof STORED;

/** A mask with all of these bits set aligns an address; any other extracts bits from it. */
const UPPER_ADDRESS_BITS = 0xffff_f000n;

const union = (origins: Origin[]): Origin => origins.reduce((all, origin) => all | origin, 0n);
const scrambled = (origins: Origin[]): Origin => union(origins) | BASELESS;
const offset = (a: Origin, b: Origin): Origin => ((a | b) & ~BASELESS) | (a & b & BASELESS);

export class Pointers {
  private readonly analysis: Analysis;
  private readonly regions: RegionTable;
  private readonly solver: Fixpoint<Node, Origin>;

  constructor(analysis: Analysis, regions: RegionTable) {
    this.analysis = analysis;
    this.regions = regions;
    this.solver = new Fixpoint<Node, Origin>(0n, analysis.graph.budget, (node) => this.equationOf(node));
  }

  /** The regions that the address lies in, or undefined if it could lie anywhere. */
  targetsOf(operation: ResolvedInstruction, address: Address | ArrayElement): Regions | undefined {
    const origin = this.solver.factOf(this.nodeOf(operation, address.kind === 'address' ? address.base : address));
    return origin === 0n || origin & BASELESS ? undefined : origin >> 1n;
  }

  private nodeOf(operation: ResolvedInstruction, operand: Operand | undefined): Node {
    const variable = operand && 'name' in operand && operation.symbols.find(({ name }) => name === operand.name);
    if (variable) return this.regions.regionOf(variable) << 1n;
    // `%rd1+8` points into what `%rd1` does.
    const base = operand?.kind === 'register' ? { ...operand, offset: 0n } : operand;
    return this.analysis.values.ofOperand(operation, base) ?? BASELESS;
  }

  private equationOf(node: Node): Equation<Node, Origin> {
    if (typeof node === 'bigint') return { sources: [], evaluate: () => node };
    if (node === STORED) return { sources: this.storedValues(), evaluate: scrambled };
    const survivors = this.analysis.values.survivorsIn(node);
    if (node.kind !== 'written') return { sources: survivors, evaluate: union };
    const { sources, evaluate } = this.resultOf(node.operation);
    return {
      sources: [...sources, ...survivors],
      evaluate: (origins) => evaluate(origins.slice(0, sources.length)) | union(origins.slice(sources.length)),
    };
  }

  private resultOf(operation: ResolvedInstruction): Equation<Node, Origin> {
    const { role, instruction } = operation;
    if (role === 'memory' || role === 'unknown') {
      const mayBeGlobalPointer = instruction.modifiers.some((modifier) => modifier.endsWith('64'));
      return { sources: mayBeGlobalPointer ? [STORED, GLOBAL << 1n] : [STORED], evaluate: scrambled };
    }
    const isArithmetic =
      role === 'pure' && instruction.operands.every((operand) => !('elements' in operand) && !('component' in operand));
    const evaluate = isArithmetic ? arithmeticOf(operation) : undefined;
    if (evaluate)
      return { sources: instruction.operands.slice(1).map((operand) => this.nodeOf(operation, operand)), evaluate };
    const variables = operation.symbols.map((variable) => this.regions.regionOf(variable) << 1n);
    return { sources: [...this.analysis.values.readBy(operation), ...variables], evaluate: scrambled };
  }

  private storedValues(): Node[] {
    const { graph, values } = this.analysis;
    return graph.operations.flatMap((operation): Node[] => {
      const { role, instruction } = operation;
      if ((role !== 'memory' && role !== 'unknown') || !graph.canRun(operation)) return [];
      if (role === 'unknown') return values.readBy(operation);
      if (instruction.op !== 'st' && instruction.op !== 'atom' && instruction.op !== 'red') return [];
      const data = instruction.operands.slice(instruction.op === 'atom' ? 2 : 1);
      const parts = data.flatMap((operand) => (operand.kind === 'vector' ? operand.elements : [operand]));
      return parts.map((part) => this.nodeOf(operation, part));
    });
  }
}

/** How the instruction's result comes from its inputs, for instructions that can keep an address an address. */
function arithmeticOf({
  instruction: { op, modifiers, operands },
}: ResolvedInstruction): Equation<Node, Origin>['evaluate'] | undefined {
  if (modifiers.some((modifier) => /^(?:[bsu](?:8|16)|b?f\d.*|sat)$/.test(modifier))) return undefined;
  switch (op) {
    case 'mov':
    case 'cvt':
    case 'cvta':
      return ([source]) => source;
    case 'selp':
      return ([a, b]) => a | b;
    case 'add':
    case 'or':
    case 'xor':
      return ([a, b]) => offset(a, b);
    case 'sub':
      return ([a, b]) => (b > BASELESS ? scrambled([a, b]) : a);
    case 'mad':
      return ([a, b, c]) => offset(scrambled([a, b]), c);
    case 'and': {
      const mask = operands[2];
      return mask.kind === 'integer' && (mask.value & UPPER_ADDRESS_BITS) === UPPER_ADDRESS_BITS
        ? ([a]) => a
        : undefined;
    }
    default:
      return undefined;
  }
}
