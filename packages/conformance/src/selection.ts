// Choosing some of the cases.
import { show } from '@warpweft/dtype/internal';
import { checkInteger, checkOptions, invalidArgument } from '@warpweft/tensor/internal';

export interface Selection {
  /** Keeps the cases whose name holds this text, or matches this pattern. */
  readonly filter?: string | RegExp;
  /** Keeps one of `count` parts of about equal cost, with `index` from 0. */
  readonly shard?: { readonly index: number; readonly count: number };
}

export function select<Case extends { name: string }>(
  cases: readonly Case[],
  selection: Selection | undefined,
): Case[] {
  const { filter = '', shard = { index: 0, count: 1 } } = checkOptions('conformance', selection, ['filter', 'shard']);
  if (typeof filter !== 'string' && !(filter instanceof RegExp)) {
    throw invalidArgument('conformance', `filter must be a string or a RegExp, got ${show(filter)}`);
  }
  const given = checkOptions('conformance: shard', shard, ['index', 'count']);
  const index = checkInteger('conformance', 'shard.index', given.index, 0);
  const count = checkInteger('conformance', 'shard.count', given.count, index + 1);
  return cases
    .filter(({ name }) => (typeof filter === 'string' ? name.includes(filter) : name.search(filter) >= 0))
    .filter((_, position) => position % count === index);
}
