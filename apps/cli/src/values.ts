// Parsers for the values of options. They forgive case, spacing and brackets, and never guess at a number.
import type { Padding, PerAxis } from '@warpweft/conv';
import type { Activation } from '@warpweft/gemm';

import { UsageError } from './command.js';

type Parser<T> = (text: string) => T;

const ACTIVATIONS = [
  'relu',
  'relu6',
  'gelu',
  'gelu_tanh',
  'silu',
  'sigmoid',
  'tanh',
  'hardswish',
  'hardsigmoid',
  'leaky_relu',
] as const;
/** PyTorch's and ONNX's. */
const DEFAULT_LEAKY_SLOPE = 0.01;

export function choice<const T extends string>(choices: readonly T[]): Parser<T> {
  const simplify = (word: string): string => word.trim().toLowerCase().replace(/[-_]/g, '');
  return (text) => {
    const chosen = choices.find((known) => simplify(known) === simplify(text));
    if (chosen === undefined) throw new UsageError(`expected one of ${choices.join(', ')}`);
    return chosen;
  };
}

export function integerFrom(minimum: number): Parser<number> {
  return (text) => {
    const value = /^\+?\d+$/.test(text.trim()) ? Number(text) : NaN;
    if (Number.isSafeInteger(value) && value >= minimum) return value;
    throw new UsageError(`expected a whole number of at least ${minimum}`);
  };
}

export function real(text: string): number {
  const plain = text.trim().replaceAll('−', '-');
  const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain) ? Number(plain) : NaN;
  if (Number.isFinite(value)) return value;
  throw new UsageError('expected a finite number with a point for decimals, such as 0.5 or -1e-3');
}

/** `relu`, or `leaky_relu:0.2`. */
export function activation(text: string): Activation {
  const [word, ...parameters] = text.split(/[:=]/);
  const name = choice(ACTIVATIONS)(word);
  if (name === 'leaky_relu')
    return { leakyRelu: parameters.length > 0 ? real(parameters.join(':')) : DEFAULT_LEAKY_SLOPE };
  if (parameters.length > 0) throw new UsageError(`${name} takes no parameter`);
  return name;
}

/** The items of `1,2`, `1x2`, `1 2`, `(1, 2)` or `[1, 2]`. Python's last comma, as in `(1,)`, is allowed inside brackets. */
function splitList(text: string): string[] {
  const trimmed = text.trim();
  const inner = /^\((.*?),?\s*\)$|^\[(.*?),?\s*\]$/.exec(trimmed);
  return (inner ? (inner[1] ?? inner[2]) : trimmed).trim().split(/\s*[,x×]\s*|\s+/i);
}

export function integerList(minimum: number): Parser<number[]> {
  return (text) => {
    try {
      return splitList(text).map(integerFrom(minimum));
    } catch {
      throw new UsageError(`expected whole numbers of at least ${minimum}, with commas between them`);
    }
  };
}

/** One number for every axis, or one for each. */
export function perAxis(minimum: number): Parser<PerAxis> {
  return (text) => {
    const values = integerList(minimum)(text);
    return values.length === 1 ? values[0] : values;
  };
}

/** `same`, `valid`, or a list whose entries are `N` or `BEFORE:AFTER`. One entry serves every axis, so the rank is needed. */
export function padding(text: string): (spatialRank: number) => Padding {
  const word = text.trim().toLowerCase();
  if (word === 'same' || word === 'valid') return () => word;
  // A pair inside a list, as the library and JAX write it, becomes BEFORE:AFTER.
  const joinPair = (pair: string, before: string, after: string): string =>
    pair === word ? pair : `${before}:${after}`;
  const flat = word.replace(/[[(]\s*(\d+)\s*,\s*(\d+)\s*[\])]/g, joinPair).replace(/\s*:\s*/g, ':');
  const entries = splitList(flat).map((entry): [number, number] => {
    const sides = /^\+?(\d{1,15})(?::(\d{1,15}))?$/.exec(entry);
    if (!sides)
      throw new UsageError('expected same, valid, or N or BEFORE:AFTER for every axis or for each, as in 1,0:1');
    return [Number(sides[1]), Number(sides[2] ?? sides[1])];
  });
  return (spatialRank) => {
    if (entries.length === 1) return Array.from({ length: spatialRank }, () => entries[0]);
    if (entries.length === spatialRank) return entries;
    throw new UsageError(
      `--padding has ${entries.length} entries for a ${spatialRank}-D convolution; give one per axis, as N or BEFORE:AFTER`,
    );
  };
}
