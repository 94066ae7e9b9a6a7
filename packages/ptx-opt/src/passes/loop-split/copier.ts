// Copies a counted loop's blocks. All copies take the place of the exit test, so every name has to mean the same there.
import type { BasicBlock } from '../../analysis/flow-graph.js';
import type { Binding, ResolvedInstruction } from '../../analysis/operations.js';
import { lookUp } from '../../analysis/search.js';
import { jump, label } from '../../syntax/make.js';
import { negatePredicate, renameOperands } from '../../syntax/operands.js';
import type { Instruction, Register, Statement } from '../../syntax/tree.js';
import type { Edit } from '../edit.js';
import type { CountedLoop } from './counted-loop.js';
import { Folder } from './fold.js';
import { layOut, type Piece } from './pieces.js';

export interface CopyOptions {
  /** The label of the copy's `start` block. */
  readonly start: string;
  /** The outcome of each `setp` whose comparison is known in this copy. */
  readonly outcomes: ReadonlyMap<ResolvedInstruction, boolean>;
  /** Takes the place of the exit test: go on while the `setp` holds, or never without one, and then jump to `after`. */
  readonly until?: { readonly setp?: Instruction; readonly guard?: Register; readonly after: string };
}

/** Why the loop cannot be moved to its exit test, if that is so. */
export function findScopeObstacle(
  { analysis: { graph }, blocks, host }: CountedLoop,
  operations: readonly ResolvedInstruction[],
): string | undefined {
  const isInLoop = (operation: ResolvedInstruction): boolean => blocks.has(graph.blockOf(operation));
  const isPrivate = ({ declaration, readers, writers }: Binding): boolean =>
    declaration.space === 'reg' && readers.every(isInLoop) && writers.every(isInLoop);
  const leavesOutOfSight = (operation: ResolvedInstruction): boolean => {
    if (operation.frame === host.frame || operation.role !== 'branch') return false;
    const [target, next] = graph.blockOf(operation).successors;
    const isVisible = host.frame.resolveLabel(targetOf(operation.instruction)) === operation.targets[0];
    return !(blocks.has(target) || isVisible) || (next !== undefined && !blocks.has(next));
  };
  const isTangled = operations.some(
    (operation) => !host.frame.contains(operation.frame) || leavesOutOfSight(operation),
  );
  return isTangled || !hiddenBindings(operations, host).every(isPrivate)
    ? 'it overlaps a nested block only in part'
    : undefined;
}

function hiddenBindings(operations: readonly ResolvedInstruction[], host: ResolvedInstruction): Binding[] {
  const bindings = new Set(operations.flatMap(({ reads, writes, symbols }) => [...reads, ...writes, ...symbols]));
  return [...bindings].filter((binding) => !host.frame.sees(binding, host.index));
}

export class LoopCopier {
  private readonly counted: CountedLoop;
  private readonly operations: readonly ResolvedInstruction[];
  private readonly edit: Edit;
  /** Registers of nested blocks get new names, declared for the whole function. */
  private readonly renames: Map<Binding, string>;
  /** For each jump whose fall-through leaves the loop, a label in its place. */
  private readonly exitLabels = new Map<ResolvedInstruction, string>();

  /** `operations` are all of the loop's, each after those that dominate it. */
  constructor(counted: CountedLoop, operations: readonly ResolvedInstruction[], edit: Edit) {
    this.counted = counted;
    this.operations = operations;
    this.edit = edit;
    const hidden = hiddenBindings(operations, counted.host);
    this.renames = new Map(hidden.map((binding) => [binding, edit.newRegister('local', binding.declaration).name]));
  }

  /** An instruction in terms of `operation`'s names, as it has to be written in a copy. */
  relocate(instruction: Instruction, { reads, writes }: ResolvedInstruction): Instruction {
    const renames = new Map<string, string>();
    for (const binding of [...reads, ...writes]) {
      const name = this.renames.get(binding);
      if (name) renames.set(binding.name, name);
    }
    return renameOperands(instruction, renames);
  }

  /** The link, without any jumps. */
  copyLink(): Statement[] {
    const operations = [...this.counted.link]
      .flatMap((block) => block.operations)
      .filter(({ targets }) => targets.length === 0);
    return operations.flatMap((operation) => [
      ...this.directivesOf(operation),
      this.relocate(operation.instruction, operation),
    ]);
  }

  /** The loop's own exit test: pieces that go to `next` if `stays` holds, and otherwise leave as the loop did. */
  exitTest(piece: Pick<Piece, 'label' | 'statements'>, next: string, stays = this.stays()): Piece[] {
    const { host, blocks, analysis } = this.counted;
    if (host.role === 'exit') {
      return [
        { ...piece, statements: [...piece.statements, { ...host.instruction, guard: negatePredicate(stays) }], next },
      ];
    }
    const leaves = blocks.has(analysis.graph.blockAt(host.targets[0]))
      ? this.exitLabel(host)
      : targetOf(host.instruction);
    return [{ ...piece, branch: { guard: stays, target: next }, next: leaves }];
  }

  /** All blocks in their old order, turned so that `start` comes first. */
  copyLoop(options: CopyOptions): Piece[] {
    const { blocks, start, analysis } = this.counted;
    const count = analysis.graph.blocks.length;
    const turned = [...blocks].sort(
      (a, b) => ((a.index - start.index + count) % count) - ((b.index - start.index + count) % count),
    );
    const labels = new Map(
      turned.map((block) => [block, block === start ? options.start : this.edit.newLabel('block')]),
    );
    for (const { directives } of this.operations) analysis.graph.budget.spend(directives.length);
    const folder = new Folder(analysis.values, options.outcomes, this.operations);
    return turned.flatMap((block) => this.copyBlock(block, labels, folder, options));
  }

  /** Puts the pieces in the loop's place, and returns the statements that they became. */
  replaceLoop(pieces: readonly Piece[]): Statement[] {
    const { host, loop, blocks, analysis } = this.counted;
    const labelAt = (operation: ResolvedInstruction): Statement[] =>
      this.exitLabels.has(operation) ? [label(this.exitLabel(operation))] : [];
    const code = layOut(pieces, this.exitLabels.get(host));
    for (const operation of this.operations) this.edit.replace(operation, labelAt(operation));

    const [first] = loop.header.operations;
    const [from, to] = [loop.header.index, analysis.graph.blockOf(host).index];
    const between = [...blocks].filter(({ index }) => index >= from && index <= to);
    if (between.length > 0 && between.length === to - from + 1) this.edit.replace(host, [...code, ...labelAt(host)]);
    else {
      const entry = this.edit.newLabel('entry');
      this.edit.replace(first, [jump(entry), ...labelAt(first)]);
      this.edit.replace(host, [label(entry), ...code, ...labelAt(host)]);
    }
    return code;
  }

  private copyBlock(
    block: BasicBlock,
    labels: Map<BasicBlock, string>,
    folder: Folder,
    { until }: CopyOptions,
  ): Piece[] {
    const { host, exit, link, analysis } = this.counted;
    const { graph } = analysis;
    // At the top, the link already belongs to the next iteration, which may lie beyond the split point.
    const isFolded = !link.has(block);
    const statements: Statement[] = [];
    let ending: Instruction | undefined;
    for (const operation of block.operations) {
      for (const directive of this.directivesOf(operation)) statements.push(directive);
      if (operation === exit.setp && until?.setp) statements.push(until.setp);
      if (operation === host) continue;
      const copies = (isFolded ? folder.fold(operation) : [operation.instruction]).map((copy) =>
        this.relocate(copy, operation),
      );
      if (operation.targets.length > 0) ending = copies.at(0);
      if (operation.role !== 'branch') statements.push(...copies);
    }

    const piece = { label: lookUp(labels, block), statements };
    const last = block.operations[block.operations.length - 1];
    if (last === host) {
      const [target] = block.successors.flatMap((successor) => labels.get(successor) ?? []);
      return until
        ? [{ ...piece, branch: until.guard && { guard: until.guard, target }, next: until.after }]
        : this.exitTest(piece, target);
    }
    const target = ending?.op === 'bra' ? (labels.get(graph.blockAt(last.targets[0])) ?? targetOf(ending)) : undefined;
    if (ending && !ending.guard) return [{ ...piece, next: target }];
    const next = labels.get(graph.blocks[block.index + 1]) ?? this.exitLabel(last);
    return [{ ...piece, branch: ending?.guard && target ? { guard: ending.guard, target } : undefined, next }];
  }

  private stays(): Register {
    const { stays, host } = this.counted;
    return this.relocate({ ...host.instruction, guard: stays }, host).guard ?? stays;
  }

  private exitLabel(operation: ResolvedInstruction): string {
    const name = this.exitLabels.get(operation) ?? this.edit.newLabel('exit');
    this.exitLabels.set(operation, name);
    return name;
  }

  /** A `.loc` with `inlined_at` must follow the one it refers to, which is only sure if it was not moved up. */
  private directivesOf({ directives, index }: ResolvedInstruction): Statement[] {
    return directives.filter(({ text }) => index <= this.counted.host.index || !text.includes('inlined_at'));
  }
}

function targetOf({ operands: [target] }: Instruction): string {
  return 'name' in target ? target.name : '';
}
