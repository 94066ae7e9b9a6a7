// Workloads as a user types them: `linear:128x768x3072,dtype=bfloat16`, `conv:1x64x56x56,weight=64x64x3x3,padding=1`.
import { Fields, refusal } from './fields.js';
import { KINDS, type Workload } from './workload.js';

/** Parses `op:shape,key=value,...`. */
export function parseWorkload(typed: string): Workload {
  const text = typed.trim().replace(/\s+/g, ' '); // It becomes a name in a table, so it is kept to one line.
  const [, name = '', rest = ''] = /^(\w+)\s*:(.*)$/s.exec(text) ?? [];
  const ops = Object.keys(KINDS) as Workload['op'][];
  const op = ops.find((candidate) => candidate.toLowerCase() === name.toLowerCase());
  if (!op) throw refusal(text, `expected op:shape, such as matmul:512x512x512, with an op of ${ops.join(', ')}`);

  const [shape, ...settings] = rest.split(',').map((field) => field.trim());
  return KINDS[op].parse(op, shape, new Fields(text, settings.filter(Boolean), KINDS[op].keys));
}
