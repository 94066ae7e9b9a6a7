// How the integers in a loop change from one iteration to the next. All sums here wrap, as the machine's do.
import type { BasicBlock, FlowGraph } from '../../analysis/flow-graph.js';
import type { Loop } from '../../analysis/loops.js';
import { registerOf, type ResolvedInstruction } from '../../analysis/operations.js';
import type { Value } from '../../analysis/values.js';
import type { Operand } from '../../syntax/tree.js';
import type { Analysis } from '../pass.js';

/** A value plus a constant. Without a value, just the constant. */
export interface Displaced {
  readonly root: Value | undefined;
  readonly offset: bigint;
}

/** Bounds on how far definitions are followed: through constant additions, and through anything else. */
const MAX_CHAIN = 256;
export const MAX_EXPRESSION_DEPTH = 6;

/** Whether the operation works on integers alone, and would give the same result wherever its inputs were the same. */
export function isRepeatable(operation: ResolvedInstruction, graph: FlowGraph): boolean {
  const { role, instruction, symbols, reads, writesPartly, readsClock } = operation;
  const { op, modifiers, operands } = instruction;
  graph.budget.spend(operands.length * reads.length);
  if (writesPartly || readsClock || !registerOf(operation, operands[0])) return false;
  if (op === 'ld') {
    const isKernelParameter = graph.fn.kind === 'entry' && symbols.some((symbol) => graph.isParameter(symbol));
    return role === 'memory' && isKernelParameter && reads.length === 0;
  }
  if (role !== 'pure' || op === 'div' || op === 'rem' || op === 'setp') return false;
  const isSimple = (operand: Operand): boolean =>
    operand.kind === 'integer' || operand.kind === 'special' || registerOf(operation, operand) !== undefined;
  return modifiers.every((modifier) => /^(?:[bsu](?:16|32|64)|lo|hi|wide)$/.test(modifier)) && operands.every(isSimple);
}

export class Induction {
  private readonly analysis: Analysis;
  private readonly loop: Loop;
  private readonly blocks: ReadonlySet<BasicBlock>;

  constructor(analysis: Analysis, loop: Loop, blocks: ReadonlySet<BasicBlock>) {
    this.analysis = analysis;
    this.loop = loop;
    this.blocks = blocks;
  }

  isInLoop(value: Value): boolean {
    if (value.kind === 'initial') return false;
    return this.blocks.has(value.kind === 'merged' ? value.block : this.analysis.graph.blockOf(value.operation));
  }

  /** Looks back through moves and additions of constants, as far as `isEnough` lets it. */
  peel(value: Value, isEnough: (value: Value) => boolean = () => false): Displaced {
    let root: Value | undefined = value;
    let offset = 0n;
    for (let length = 0; length < MAX_CHAIN && root?.kind === 'written' && !isEnough(root); length++) {
      const link = this.linkOf(root.operation);
      if (!link) break;
      root = link.root;
      offset += link.offset;
    }
    return { root, offset };
  }

  /** Undefined for an operand that is neither an integer nor a register. */
  displacementOf(operation: ResolvedInstruction, operand: Operand): Displaced | undefined {
    if (operand.kind === 'integer') return { root: undefined, offset: operand.value };
    const value = this.analysis.values.ofOperand(operation, operand);
    return value && this.peel(value);
  }

  /** What an induction variable holds when the loop is entered, if that does not depend on the way in. */
  initialValueOf(counter: Value | undefined): Displaced | undefined {
    if (counter?.kind !== 'merged' || counter.block !== this.loop.header) return undefined;
    const entries = counter.block.predecessors.filter((block) => !this.blocks.has(block));
    return this.commonValue(counter, entries);
  }

  /** How much an operand grows with each iteration, if that is a constant. It is 0 for a loop invariant. */
  stepOf(operation: ResolvedInstruction, operand: Operand, depth = 0): bigint | undefined {
    const displaced = this.displacementOf(operation, operand);
    if (!displaced) return operand.kind === 'register' || operation.readsClock ? undefined : 0n;
    const { root } = displaced;
    if (!root || !this.isInLoop(root)) return 0n;
    if (root.kind === 'written')
      return depth < MAX_EXPRESSION_DEPTH ? this.stepOfResult(root.operation, depth + 1) : undefined;
    const next =
      root.kind === 'merged' && root.block === this.loop.header ? this.commonValue(root, this.loop.latches) : undefined;
    return next?.root === root ? next.offset : undefined;
  }

  private stepOfResult(operation: ResolvedInstruction, depth: number): bigint | undefined {
    if (!isRepeatable(operation, this.analysis.graph)) return undefined;
    const { op, modifiers, operands } = operation.instruction;
    const steps = operands.slice(1).map((operand) => this.stepOf(operation, operand, depth));
    if (steps.every((step) => step === 0n)) return 0n;
    const [a, b, c = 0n] = steps;
    if (a === undefined || b === undefined || steps.includes(undefined)) return undefined;
    if (op === 'add' || op === 'sub') return op === 'add' ? a + b : a - b;
    const factor = operands[2].kind === 'integer' ? operands[2].value : undefined;
    if (op === 'shl') return factor !== undefined && factor >= 0n && factor < 64n ? a << factor : undefined;
    if ((op !== 'mul' && op !== 'mad') || !modifiers.includes('lo')) return undefined;
    if (a === 0n && b === 0n) return c;
    return factor === undefined ? undefined : a * factor + c;
  }

  private commonValue({ register }: Value, blocks: readonly BasicBlock[]): Displaced | undefined {
    const [first, ...rest] = blocks.map((block) => this.peel(this.analysis.values.atEnd(register, block)));
    return rest.every(({ root, offset }) => root === first.root && offset === first.offset) ? first : undefined;
  }

  /** The literal that was moved into a register, or else the operand as it is. */
  private literalIn(operation: ResolvedInstruction, operand: Operand): Operand {
    const value = this.analysis.values.ofOperand(operation, operand);
    if (value?.kind !== 'written' || !isRepeatable(value.operation, this.analysis.graph)) return operand;
    const { op, operands } = value.operation.instruction;
    return op === 'mov' && operands[1].kind === 'integer' ? operands[1] : operand;
  }

  /** The result as an input plus a constant, if the operation is that simple. */
  private linkOf(operation: ResolvedInstruction): Displaced | undefined {
    const { op, operands } = operation.instruction;
    if ((op !== 'mov' && op !== 'add' && op !== 'sub') || !isRepeatable(operation, this.analysis.graph))
      return undefined;
    const terms = operands.slice(1).map((operand) => (op === 'mov' ? operand : this.literalIn(operation, operand)));
    if (op === 'add' && terms[0].kind === 'integer') terms.reverse();
    const [base, constant = { kind: 'integer', value: 0n }] = terms;
    if (constant.kind !== 'integer') return undefined;
    const offset = op === 'sub' ? -constant.value : constant.value;
    if (base.kind === 'integer') return { root: undefined, offset: base.value + offset };
    const root = this.analysis.values.ofOperand(operation, base);
    return root && { root, offset };
  }
}
