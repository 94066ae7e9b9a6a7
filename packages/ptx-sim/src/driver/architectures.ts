// What each generation of GPU allows, from the tables of compute capabilities in NVIDIA's programming guide.
import { WarpweftError } from '@warpweft/dtype';
import type { Module } from '@warpweft/ptx-opt';
import { instructionsOf, mnemonicOf } from '@warpweft/ptx-opt/internal';

export interface Gpu {
  /** Ten times the major compute capability, plus the minor. */
  readonly generation: number;
  /** Of a typical member of the generation. Backends choose their tiles by it. */
  readonly multiprocessors: number;
  readonly maxSharedKibibytes: number;
}

export const architectures = {
  sm_75: { generation: 75, multiprocessors: 40, maxSharedKibibytes: 64 },
  sm_80: { generation: 80, multiprocessors: 108, maxSharedKibibytes: 163 },
  sm_86: { generation: 86, multiprocessors: 82, maxSharedKibibytes: 99 },
  sm_89: { generation: 89, multiprocessors: 128, maxSharedKibibytes: 99 },
  sm_90: { generation: 90, multiprocessors: 132, maxSharedKibibytes: 227 },
  sm_90a: { generation: 90, multiprocessors: 132, maxSharedKibibytes: 227 },
  sm_100: { generation: 100, multiprocessors: 148, maxSharedKibibytes: 227 },
  sm_120: { generation: 120, multiprocessors: 170, maxSharedKibibytes: 99 },
} as const satisfies Record<string, Gpu>;

export type Architecture = keyof typeof architectures;

/** The first target that has an instruction, for those that came after sm_75. Patterns match opcode and modifiers. */
const firstTargets: readonly (readonly [RegExp, string])[] = [
  [/^(wgmma|setmaxnreg)\b/, 'sm_90a'],
  [/^(stmatrix|elect|griddepcontrol|cp\.async\.bulk|fence\.proxy\.async)\b/, 'sm_90'],
  [/^(add|sub|mul|set|setp)\b.*\.bf16/, 'sm_90'],
  [/^(cvt|mma)\b.*\.(e4m3|e5m2)/, 'sm_89'],
  [/^(cp\.async|mbarrier|redux)\b|\.(bf16|tf32)|^(min|max)\b.*\.NaN/, 'sm_80'],
  [/^mma\b.*\.(m16n8k(16|32|64)|f64)\b/, 'sm_80'],
];

/** Code for a plain target also runs on every later GPU. With a suffix, as in sm_90a, it runs on that one alone. */
export function checkTarget(module: Module, arch: Architecture): void {
  const [target] = module.target;
  if (!isWithin(target, `sm_${architectures[arch].generation}a`)) {
    throw new WarpweftError('INVALID_PTX', `a module for ${target} cannot run on ${arch}`);
  }
  const bodies = module.items.flatMap((item) => ('body' in item && item.body) || []);
  for (const name of new Set(instructionsOf(bodies).map(mnemonicOf))) {
    const first = firstTargets.find(([pattern]) => pattern.test(name))?.[1];
    if (first && !isWithin(first, target)) {
      throw new WarpweftError('INVALID_PTX', `${name} needs .target ${first}, and the module has ${target}`);
    }
  }
}

/** Whether `outer` has all that `inner` has. */
function isWithin(inner: string, outer: string): boolean {
  const generationOf = (target: string): number => Number.parseInt(target.slice('sm_'.length), 10);
  return /\d$/.test(inner) ? generationOf(inner) <= generationOf(outer) : inner === outer;
}
