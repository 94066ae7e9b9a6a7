// Removes the tests that splitting made pointless, and whatever only fed them.
import { reachableFrom } from '../../analysis/dominators.js';
import type { ResolvedInstruction } from '../../analysis/operations.js';
import type { PtxFunction, Statement } from '../../syntax/tree.js';
import type { PassContext } from '../pass.js';

/** Only instructions among `candidates` are removed. */
export function removeDeadCode(fn: PtxFunction, candidates: ReadonlySet<Statement>, context: PassContext): PtxFunction {
  const { graph, values } = context.analyse(fn);
  const isRemovable = ({ instruction, role, writes }: ResolvedInstruction): boolean =>
    role === 'pure' && candidates.has(instruction) && !writes.some((register) => graph.isResult(register));
  const operations = graph.operations.filter((operation) => graph.canRun(operation));
  const needed = reachableFrom(
    operations.flatMap((operation) => (isRemovable(operation) ? [] : values.readBy(operation))),
    (value) => [...values.survivorsIn(value), ...(value.kind === 'written' ? values.readBy(value.operation) : [])],
  );

  const edit = context.edit(fn, 'split');
  for (const operation of operations.filter(isRemovable)) {
    if (!operation.writes.some((register) => needed.has(values.writtenBy(operation, register))))
      edit.replace(operation, []);
  }
  return edit.apply();
}
