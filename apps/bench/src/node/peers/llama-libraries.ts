// llama.cpp's own C interface, in the tuned builds that node-llama-cpp ships, called through koffi.
import { readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { llamaCppBuild } from './llama-build.js';
import { launch, loadLibrary } from './launch.js';

export type Pointer = bigint;
/** Gives the address of its float32 result. */
export type Call = () => Pointer;
/** A struct of settings, as 32-bit words: its defaults come from the library, and go back with a word or two changed. */
export interface Settings {
  readonly words: Int32Array;
}

// As much of koffi as is used. It is not installed when this file is compiled.
interface Library {
  func(declaration: string): (...values: unknown[]) => unknown;
}

interface Koffi {
  load(path: string): Library;
  struct(name: string, members: object): unknown;
  array(type: string, length: number): unknown;
  proto(declaration: string): unknown;
  call(address: Pointer, prototype: unknown, ...values: unknown[]): unknown;
  decode(address: Pointer, type: string, length?: number): unknown;
}

export const koffi = loadLibrary('koffi') as Koffi;
// Longer than any of those structs, which does no harm where a struct is passed in memory.
koffi.struct('Settings', { words: koffi.array('int32_t', 256) });

const folder = resolve(launch.directory, 'node_modules', llamaCppBuild.name, 'bins', llamaCppBuild.platform);
const libraries = ['ggml-base', 'ggml', 'llama'].map((name) => {
  const file = readdirSync(folder).find((file) => file.replace(/^lib/, '').startsWith(`${name}.`));
  if (!file) throw new Error(`${folder} has no library ${name}`);
  return koffi.load(join(folder, file));
});

/** The function that has this C declaration, from whichever library has it. */
export function declare<Result = Pointer>(declaration: string): (...values: unknown[]) => Result {
  for (const library of libraries.slice(0, -1)) {
    try {
      return library.func(declaration) as () => Result;
    } catch {
      // It is in a later one.
    }
  }
  return libraries[libraries.length - 1].func(declaration) as () => Result;
}

// Of the builds for each generation of processors, this takes the best that runs here.
declare('void ggml_backend_load_all_from_path(const char *)')(folder);
export const cpuDevice = declare('void *ggml_backend_dev_by_type(int)')(0);

/** A function that only the CPU's backend has. */
export function declareOfCpu<Result = Pointer>(declaration: string): (...values: unknown[]) => Result {
  const registry = declare('void *ggml_backend_dev_backend_reg(void *)')(cpuDevice);
  const name = /(\w+)\(/.exec(declaration)?.[1];
  const address = declare('void *ggml_backend_reg_get_proc_address(void *, const char *)')(registry, name);
  const prototype = koffi.proto(declaration);
  return (...values) => koffi.call(address, prototype, ...values) as Result;
}

/** Without one, ggml starts its threads anew for every graph. */
export const threadPool = declareOfCpu('void *ggml_threadpool_new(Settings *)')(
  declare<Settings>('Settings ggml_threadpool_params_default(int)')(launch.threads),
);

const owned: (() => unknown)[] = [];

/** `release` is the function with which `releaseAll` frees it. */
export function own(pointer: Pointer | null, release: string): Pointer {
  if (!pointer) throw new Error(`llama.cpp could not make what ${release} frees`);
  owned.push(() => declare(`void ${release}(void *)`)(pointer));
  return pointer;
}

export function releaseAll(): void {
  for (const release of owned.splice(0).reverse()) release();
}
