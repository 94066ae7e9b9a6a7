// Checks of the options objects that public functions take.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';

export type Options = Readonly<Record<string, unknown>>;

const NO_OPTIONS: Options = /* @__PURE__ */ Object.freeze({});

export function invalidArgument(operation: string, problem: string): WarpweftError {
  return new WarpweftError('INVALID_ARGUMENT', `${operation}: ${problem}`);
}

export function shapeMismatch(operation: string, problem: string): WarpweftError {
  return new WarpweftError('SHAPE_MISMATCH', `${operation}: ${problem}`);
}

/** Whether the value is an object of no built-in kind, from any realm. */
export function isRecord(value: unknown): value is Options {
  return Object.prototype.toString.call(value) === '[object Object]';
}

/** A quicker test, which nearly all records pass. */
export function isPlainObject(value: unknown): value is Options {
  return value !== undefined && value !== null && value.constructor === Object;
}

/** The names of an object's own fields, and of those that it inherits or has getters for, as a class's instance does. */
export function keysOf(record: object): string[] {
  const keys = Object.getOwnPropertyNames(record);
  const parentOf = (child: unknown): unknown => child && Object.getPrototypeOf(child);
  for (let owner = parentOf(record); parentOf(owner); owner = parentOf(owner)) {
    for (const [key, field] of Object.entries(Object.getOwnPropertyDescriptors(owner)))
      if ((field.enumerable || 'get' in field) && !keys.includes(key)) keys.push(key);
  }
  return keys;
}

/** Refuses anything but undefined or an object with only the known keys. */
export function checkOptions(operation: string, options: unknown, known: readonly string[]): Options {
  if (options === undefined) return NO_OPTIONS;
  if (!isPlainObject(options) && !isRecord(options)) {
    throw invalidArgument(operation, `options must be an object with any of ${known.join(', ')}; got ${show(options)}`);
  }
  for (const key in options) {
    if (!known.includes(key)) {
      throw invalidArgument(operation, `unknown option ${show(key)}; the options are ${known.join(', ')}`);
    }
  }
  return options;
}

export function checkFlag(operation: string, name: string, value: unknown): boolean {
  if (value === undefined || typeof value === 'boolean') return value ?? false;
  throw invalidArgument(operation, `${name} must be true or false, got ${show(value)}`);
}

export function checkInteger(operation: string, name: string, value: unknown, minimum: number): number {
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= minimum) return value + 0;
  throw invalidArgument(operation, `${name} must be an integer of at least ${minimum}, got ${show(value)}`);
}

/** Gives the first choice for undefined. */
export function checkChoice<T extends string>(
  operation: string,
  name: string,
  value: unknown,
  choices: readonly T[],
): T {
  const choice = value === undefined ? choices[0] : choices.find((known) => known === value);
  if (choice !== undefined) return choice;
  throw invalidArgument(
    operation,
    `${name} must be ${choices.map((known) => show(known)).join(' or ')}, got ${show(value)}`,
  );
}
