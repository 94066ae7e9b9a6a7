// The parts of a workload as a user types it.
import { dtypes, WarpweftError, type DType } from '@warpweft/dtype';
import { isDType, show } from '@warpweft/dtype/internal';

import { resolveWindow, windowsOver, type PerAxis, type Shape, type Window, type WindowSettings } from './geometry.js';
import type { Types } from './kind.js';

export const WINDOW_KEYS = ['stride', 'padding', 'dilation'];

/** The `key=value` settings of one workload's text. */
export class Fields {
  readonly text: string;
  readonly #values = new Map<string, string>();

  constructor(text: string, settings: readonly string[], keys: readonly string[]) {
    this.text = text;
    for (const setting of settings) {
      const [, key = '', value = ''] = /^(\w+)\s*=\s*(.*)$/.exec(setting) ?? [];
      if (!keys.includes(key)) throw this.error(`${show(setting)} is not key=value with a key of ${keys.join(', ')}`);
      if (this.#values.has(key)) throw this.error(`${key} is given twice`);
      this.#values.set(key, value);
    }
  }

  error(problem: string): WarpweftError {
    return refusal(this.text, problem);
  }

  /** `ranks` are the numbers of entries that will do. */
  sizes(name: string, text: string, ranks: readonly number[], minimum = 1): Shape {
    const sizes = text.split(/\s*[x×]\s*/i).map((word) => (/^\d+$/.test(word) ? Number(word) : NaN));
    if (ranks.includes(sizes.length) && sizes.every((size) => Number.isSafeInteger(size) && size >= minimum)) {
      return sizes;
    }
    const counts = [...new Set(ranks)].join(' or ');
    const expected = counts === '1' ? 'a whole number' : `${counts} whole numbers joined by x`;
    throw this.error(`${name} must be ${expected}, at least ${minimum}; got ${show(text)}`);
  }

  required(key: string): string {
    const value = this.#values.get(key);
    if (value === undefined) throw this.error(`${key}= is missing`);
    return value;
  }

  perAxis(key: string, rank: number, minimum = 1): PerAxis | undefined {
    if (!this.#values.has(key)) return undefined;
    const sizes = this.sizes(key, this.required(key), [1, rank], minimum);
    return sizes.length === 1 ? sizes[0] : sizes;
  }

  count(key: string): number | undefined {
    return this.#values.has(key) ? this.sizes(key, this.required(key), [1])[0] : undefined;
  }

  flag(key: string): boolean {
    const value = this.#values.get(key) ?? 'false';
    if (value !== 'true' && value !== 'false') throw this.error(`${key} must be true or false; got ${show(value)}`);
    return value === 'true';
  }

  choice<Choice extends string>(key: string, choices: readonly Choice[]): Choice | undefined {
    const value = this.#values.get(key);
    if (value === undefined || choices.includes(value as Choice)) return value as Choice | undefined;
    throw this.error(`${key} must be ${choices.join(' or ')}; got ${show(value)}`);
  }

  types(): Types {
    return { dtype: this.#dtype('dtype'), outDType: this.#dtype('outDType') };
  }

  #dtype(key: string): DType | undefined {
    const value = this.#values.get(key);
    if (value === undefined || isDType(value)) return value;
    throw this.error(`${show(value)} is not a dtype; use ${dtypes.join(', ')}`);
  }

  window(rank: number): WindowSettings {
    return {
      stride: this.perAxis('stride', rank),
      padding: this.perAxis('padding', rank, 0),
      dilation: this.perAxis('dilation', rank),
    };
  }

  /** `kernel=`, and the window's settings, for an image that at least one such window fits. */
  windowOver(image: Shape): Window {
    const kernel = this.perAxis('kernel', image.length - 2);
    if (kernel === undefined) throw this.error('kernel= is missing');
    const window = resolveWindow(image, kernel, this.window(image.length - 2));
    if (windowsOver(image.slice(2), window).some((count) => count < 1)) throw this.error('no window fits the image');
    return window;
  }
}

export function refusal(text: string, problem: string): WarpweftError {
  return new WarpweftError('INVALID_ARGUMENT', `${show(text)}: ${problem}`);
}
