// Memory orderings and scopes, as PTX spells them.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

const ORDERINGS = { weak: '.weak', relaxed: '.relaxed', acquire: '.acquire', release: '.release' } as const;
/** PTX has no scope narrower than the block. */
const SCOPES = { thread: '.cta', block: '.cta', cluster: '.cluster', device: '.gpu', system: '.sys' } as const;

export type MemoryOrdering = keyof typeof ORDERINGS;
export type MemoryScope = keyof typeof SCOPES;

export function orderingModifier(ordering: MemoryOrdering): string {
  return lookUp('orderingModifier', ORDERINGS, ordering);
}

export function scopeModifier(scope: MemoryScope): string {
  return lookUp('scopeModifier', SCOPES, scope);
}

function lookUp(operation: string, table: Readonly<Record<string, string>>, key: unknown): string {
  if (typeof key === 'string' && Object.hasOwn(table, key)) return table[key];
  const choices = Object.keys(table).join(', ');
  throw new WarpweftError('INVALID_ARGUMENT', `${operation}: expected one of ${choices}, got ${show(key)}`);
}
