// Works out, at the start of an iteration, a value that the loop would only compute later in it.
import type { BasicBlock } from '../../analysis/flow-graph.js';
import type { Liveness } from '../../analysis/liveness.js';
import { registerOf, type Binding, type ResolvedInstruction } from '../../analysis/operations.js';
import type { Value } from '../../analysis/values.js';
import { typeBytes } from '../../syntax/layout.js';
import { integer } from '../../syntax/make.js';
import { register } from '../../syntax/operands.js';
import { mnemonicOf } from '../../syntax/print.js';
import type { Operand } from '../../syntax/tree.js';
import type { Analysis } from '../pass.js';
import { isRepeatable, MAX_EXPRESSION_DEPTH, type Induction } from './induction.js';
import type { IntegerEmitter } from './integers.js';

/** An operand that is at hand, or an instruction to repeat on other expressions; in both cases plus `offset`. */
export type Expression =
  | { readonly operand: Operand; readonly offset: bigint; readonly bits?: number }
  | {
      readonly mnemonic: string;
      readonly inputs: readonly Expression[];
      readonly offset: bigint;
      readonly bits: number;
    };

/** Where expressions are emitted: with the registers as at the start of `start`, and the names visible at `host`. */
export interface InsertionPoint {
  readonly analysis: Analysis;
  readonly liveness: Liveness;
  readonly induction: Induction;
  readonly start: BasicBlock;
  readonly host: ResolvedInstruction;
}

export function findExpression(
  insertion: InsertionPoint,
  operation: ResolvedInstruction,
  operand: Operand,
  depth = 0,
): Expression | undefined {
  const binding = registerOf(operation, operand);
  if (!binding) return operand.kind === 'register' ? undefined : { operand, offset: 0n };
  const bits = typeBytes(binding.declaration.type) * 8;
  const { graph, values } = insertion.analysis;
  const { root, offset } = insertion.induction.peel(
    values.before(binding, operation),
    (value) => !!holderOf(insertion, value),
  );
  if (!root) return { operand: integer(0n), offset, bits };
  const holder = holderOf(insertion, root);
  if (holder) return { operand: register(holder.name), offset, bits };
  if (root.kind !== 'written' || depth >= MAX_EXPRESSION_DEPTH || !isRepeatable(root.operation, graph))
    return undefined;

  const { instruction, symbols } = root.operation;
  const inputs = instruction.operands
    .slice(1)
    .map((input) => findExpression(insertion, root.operation, input, depth + 1));
  const isComplete = inputs.every((input) => input !== undefined);
  if (!isComplete || !symbols.every((symbol) => insertion.host.frame.sees(symbol, insertion.host.index)))
    return undefined;
  return { mnemonic: mnemonicOf(instruction), inputs, offset, bits };
}

export function emitExpression(expression: Expression, emitter: IntegerEmitter): Operand {
  const sized = emitter.as({ bits: expression.bits ?? emitter.type.bits });
  if ('operand' in expression) return sized.plus(expression.operand, expression.offset);
  const inputs = expression.inputs.map((input) => {
    if (input.bits === undefined && 'operand' in input) return input.operand;
    // What was a register stays one, since a literal has no width for `cvt` and `.wide` to go by.
    const operand = emitExpression(input, emitter);
    return operand.kind === 'integer' ? emitter.as({ bits: input.bits }).compute('mov', [operand]) : operand;
  });
  return sized.plus(sized.emit(expression.mnemonic, inputs), expression.offset);
}

/** The register that is sure to hold the value there. */
function holderOf({ analysis, liveness, induction, start, host }: InsertionPoint, value: Value): Binding | undefined {
  const { graph, values } = analysis;
  const { register: holder } = value;
  if (values.atStart(holder, start) !== value || !host.frame.sees(holder, host.index)) return undefined;
  const mayBeUnset = !graph.isParameter(holder) && liveness.isLive(values.atStart(holder, graph.entry));
  return mayBeUnset && !induction.isInLoop(value) ? undefined : holder;
}
