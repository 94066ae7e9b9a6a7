// Simplifies a loop's instructions for the iterations on one side of a split point.
import { registerOf, type ResolvedInstruction } from '../../analysis/operations.js';
import type { Value, Values } from '../../analysis/values.js';
import { integer } from '../../syntax/make.js';
import { unguarded } from '../../syntax/operands.js';
import type { Instruction, Operand } from '../../syntax/tree.js';

/** A predicate that is known, or equal to another. */
type Truth = boolean | Operand;

export class Folder {
  private readonly values: Values;
  private readonly outcomes: ReadonlyMap<ResolvedInstruction, boolean>;
  private readonly known = new Map<Value | undefined, boolean>();

  /** `outcomes` are those of some `setp`s' comparisons. `operations` come each after those that dominate it. */
  constructor(
    values: Values,
    outcomes: ReadonlyMap<ResolvedInstruction, boolean>,
    operations: readonly ResolvedInstruction[],
  ) {
    this.values = values;
    this.outcomes = outcomes;
    for (const operation of operations) {
      if (operation.writesPartly) continue;
      for (const [result, truth] of this.resultsOf(operation)) {
        const register = registerOf(operation, result);
        if (register && typeof truth === 'boolean') this.known.set(values.writtenBy(operation, register), truth);
      }
    }
  }

  /** What is left of an operation: nothing, if its guard is false. Predicates become `mov`s, for others to remove. */
  fold(operation: ResolvedInstruction): Instruction[] {
    const { guard } = operation.instruction;
    const runs = guard && this.truthOf(operation, guard);
    if (runs === false) return [];
    const instruction = runs === true ? unguarded(operation.instruction) : operation.instruction;
    const move = (types: readonly string[], result: Operand, source: Operand): Instruction => ({
      ...instruction,
      op: 'mov',
      modifiers: types,
      operands: [result, source],
    });

    const { op, modifiers, operands } = instruction;
    const choice = op === 'selp' ? this.truthOf(operation, operands[3]) : undefined;
    if (typeof choice === 'boolean') return [move(modifiers, operands[0], operands[choice ? 1 : 2])];
    const results = this.resultsOf(operation);
    if (results.length === 0) return [instruction];
    return results.flatMap(([result, truth]) => {
      if (result.kind === 'sink') return [];
      if (typeof truth === 'boolean') return move(['pred'], result, integer(truth ? 1n : 0n));
      if (truth.kind !== 'register' || !truth.negation) return move(['pred'], result, truth);
      return { ...move(['pred'], result, { kind: 'register', name: truth.name }), op: 'not' };
    });
  }

  /** The predicates that the operation writes, if they can be simplified. */
  private resultsOf(operation: ResolvedInstruction): [result: Operand, truth: Truth][] {
    const { op, modifiers, operands } = operation.instruction;
    const [result] = operands;
    const outcome = this.outcomes.get(operation);
    if (outcome !== undefined && result.kind === 'pair') {
      return operands.length === 3
        ? [
            [result.elements[0], outcome],
            [result.elements[1], !outcome],
          ]
        : [];
    }
    let truth: Truth | undefined;
    if (outcome !== undefined) {
      const logic = modifiers.find((modifier) => ['and', 'or', 'xor'].includes(modifier));
      truth = operands.length === 3 ? outcome : combine(logic, outcome, this.truthOf(operation, operands[3]));
    } else if (operation.role === 'pure' && modifiers.includes('pred')) {
      const [a, b] = operands.slice(1).map((operand) => this.truthOf(operation, operand));
      if (op === 'mov' || op === 'not') truth = typeof a === 'boolean' ? a !== (op === 'not') : undefined;
      else truth = combine(op, a, b) ?? combine(op, b, a);
    }
    return truth === undefined ? [] : [[result, truth]];
  }

  private truthOf(operation: ResolvedInstruction, operand: Operand): Truth {
    const known = this.known.get(this.values.ofOperand(operation, operand));
    return known === undefined ? operand : known !== (operand.kind === 'register' && operand.negation !== undefined);
  }
}

function combine(logic: string | undefined, known: Truth, other: Truth): Truth | undefined {
  if (typeof known !== 'boolean') return undefined;
  if (logic === 'and') return known && other;
  if (logic === 'or') return known || other;
  return undefined;
}
