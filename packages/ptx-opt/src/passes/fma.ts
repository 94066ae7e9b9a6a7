// Fuses `mul` with `add` or `sub` into `fma.rn`. This changes rounding: the product is no longer rounded on its own.
// PTX allows exactly that for instructions without a rounding modifier.
// A multiply fuses with all that reads its product or with nothing, so no program sees a product both rounded and
// unrounded: x·s − max(x·s) has to be 0 at the maximum.
import { Liveness } from '../analysis/liveness.js';
import { registerOf, type Binding, type ResolvedInstruction } from '../analysis/operations.js';
import type { Values } from '../analysis/values.js';
import { abridge } from '../report.js';
import { negateFloat } from '../syntax/constants.js';
import { make } from '../syntax/make.js';
import type { Instruction, Operand, PtxFunction } from '../syntax/tree.js';
import type { Edit } from './edit.js';
import { mention, type PassContext } from './pass.js';

/** A sum, one of whose terms may come from a multiply. */
interface Pair {
  readonly multiply: ResolvedInstruction;
  readonly sum: ResolvedInstruction;
  readonly product: Binding;
  /** Which of the sum's operands is the product. */
  readonly position: 1 | 2;
}

const ROUNDINGS = ['rn', 'rz', 'rm', 'rp'];
const FLOAT_MODIFIERS = ['f32', 'f64', 'ftz', 'sat', ...ROUNDINGS];

export function fuseInFunction(fn: PtxFunction, context: PassContext): PtxFunction {
  const { graph, values } = context.analyse(fn);
  const pairsOf = new Map<ResolvedInstruction, Pair[]>();
  const obstacles = new Map<Pair, string>();
  const usesOf = new Map<ResolvedInstruction, Pair[]>();
  for (const sum of graph.operations) {
    if (!(isFloat(sum, 'add') || isFloat(sum, 'sub')) || !graph.canRun(sum)) continue;
    const pairs = findPairs(sum, values);
    if (pairs.length > 0) pairsOf.set(sum, pairs);
    for (const pair of pairs) {
      const obstacle = findObstacle(pair, values);
      if (obstacle) obstacles.set(pair, obstacle);
      else if (usesOf.has(pair.multiply)) usesOf.get(pair.multiply)?.push(pair);
      else usesOf.set(pair.multiply, [pair]);
    }
  }

  const canAbsorb = (reader: ResolvedInstruction, register: Binding): boolean =>
    pairsOf.get(reader)?.some((pair) => pair.product === register && !obstacles.has(pair)) ?? false;
  const liveness = new Liveness(graph, values, canAbsorb);
  const edit = context.edit(fn, 'fma');
  const fused = new Map<ResolvedInstruction, Pair>();
  // A sum of two products absorbs only one. Multiplies with few sums go first, since they rule out the fewest others.
  for (const [multiply, uses] of [...usesOf].sort(([, a], [, b]) => a.length - b.length)) {
    if (liveness.isLive(values.writtenBy(multiply, uses[0].product)) || uses.some(({ sum }) => fused.has(sum)))
      continue;
    edit.replace(multiply, []);
    for (const pair of uses) fused.set(pair.sum, pair);
  }

  for (const [sum, [first]] of pairsOf) {
    const pair = fused.get(sum);
    if (pair) {
      edit.replace(sum, fuse(pair, edit));
      context.note('changed', sum.instruction.line, `fused with the ${mention(pair.multiply)}`);
    } else noteKept(context, first, obstacles.get(first) ?? 'the rounded product is needed elsewhere');
  }
  return edit.apply();
}

function noteKept(context: PassContext, { multiply, sum }: Pair, reason: string): void {
  context.note('kept', sum.instruction.line, `not fused with the ${mention(multiply)}: ${reason}`);
}

function isFloat({ instruction, role }: ResolvedInstruction, op: string): boolean {
  const { modifiers } = instruction;
  if (instruction.op !== op || role !== 'pure') return false;
  return modifiers.includes('f32') !== modifiers.includes('f64') && modifiers.every((m) => FLOAT_MODIFIERS.includes(m));
}

function findPairs(sum: ResolvedInstruction, values: Values): Pair[] {
  const pairs: Pair[] = [];
  for (const position of [1, 2] as const) {
    const product = registerOf(sum, sum.instruction.operands[position]);
    if (!product) continue;
    const value = values.before(product, sum);
    for (const source of value.kind === 'merged' ? values.survivorsIn(value) : [value]) {
      if (source.kind === 'written' && isFloat(source.operation, 'mul')) {
        pairs.push({ multiply: source.operation, sum, product, position });
        break;
      }
    }
  }
  return pairs;
}

function findObstacle(pair: Pair, values: Values): string | undefined {
  const { multiply, sum, product, position } = pair;
  const mismatch = compareModifiers(multiply.instruction, sum.instruction);
  if (mismatch) return mismatch;
  if (values.before(product, sum).kind === 'merged') return 'another path reaches the sum without it';
  if (!registerOf(multiply, multiply.instruction.operands[0])) return 'it writes only part of a register';
  if (multiply.instruction.guard && !haveSameGuard(pair, values)) return 'it is guarded and may not run';
  if (values.hasUnknownBetween(multiply, sum)) return 'an unknown instruction lies between them';
  if (nameOf(sum.instruction.operands[3 - position]) === product.name) return 'the product is both terms of the sum';
  for (const factor of multiply.reads) {
    if (factor !== product && values.changesBetween(factor, multiply, sum))
      return `${abridge(factor.name)} changes in between`;
    if (!sum.frame.sees(factor, sum.index)) return `${abridge(factor.name)} is out of scope at the sum`;
  }
  return undefined;
}

function compareModifiers({ modifiers: multiply }: Instruction, { modifiers: sum }: Instruction): string | undefined {
  const rounding = ROUNDINGS.find((mode) => multiply.includes(mode) || sum.includes(mode));
  if (rounding) return `the explicit rounding .${rounding} forbids it`;
  if (multiply.includes('sat')) return 'the product is saturated with .sat';
  const differing = ['ftz', 'f32'].find((modifier) => multiply.includes(modifier) !== sum.includes(modifier));
  return differing && `only one of them has .${differing}`;
}

/** That the predicate keeps its value is checked along with the factors. */
function haveSameGuard({ multiply, sum }: Pair, values: Values): boolean {
  const [first, second] = [multiply.instruction.guard, sum.instruction.guard];
  return first?.negation === second?.negation && values.ofOperand(multiply, first) === values.ofOperand(sum, second);
}

/** `fma` cannot negate an operand, so a difference takes a `neg`, which ptxas folds away, or a negated literal. */
function fuse({ multiply, sum, position }: Pair, edit: Edit): Instruction[] {
  const { op, modifiers, operands, guard } = sum.instruction;
  const type = modifiers.includes('f32') ? 'f32' : 'f64';
  const result = operands[0];
  const inputs = [...multiply.instruction.operands.slice(1), operands[3 - position]];
  const setup: Instruction[] = [];
  if (op === 'sub') {
    const negated = position === 1 ? 2 : inputs[1].kind === 'float' ? 1 : 0;
    const input = inputs[negated];
    if (input.kind === 'float') inputs[negated] = negateFloat(input);
    else {
      const isResultFree = !inputs.some((other, index) => index !== negated && nameOf(other) === nameOf(result));
      inputs[negated] = isResultFree ? result : edit.newRegister('negated', { type });
      setup.push(make(`neg.${type}`, [inputs[negated], input], guard));
    }
  }
  const flags = ['ftz', 'sat'].filter((flag) => modifiers.includes(flag));
  return [
    ...setup,
    { ...sum.instruction, op: 'fma', modifiers: ['rn', ...flags, type], operands: [result, ...inputs] },
  ];
}

function nameOf(operand: Operand): string | undefined {
  return 'name' in operand ? operand.name : undefined;
}
