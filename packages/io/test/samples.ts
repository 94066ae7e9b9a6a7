// The files that make-fixtures.py saves, their values, and files that no library would save.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { deflateRawSync, gzipSync } from 'node:zlib';

import { cpu } from '@warpweft/backend-cpu';
import { WarpweftError, type ErrorCode, type Tensor } from '@warpweft/tensor';
import { expect, onTestFinished } from 'vitest';

import { loadTensors, type LoadTensorsOptions, type TensorSource } from '../src/index.js';

export const device = await cpu({ threads: 1 });

export const INDEX = 'model.safetensors.index.json';
export const pathOf = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
export const fixture = (name: string) => readFileSync(pathOf(name));
export const fixtures = () => Object.fromEntries(readdirSync(pathOf('')).map((name) => [name, fixture(name)]));

/** What every format's fixture holds. */
export const model = new Map([
  ['weight', { dtype: 'float32', shape: [2, 3], values: [0, 0.5, 1, 1.5, 2, 2.5] }],
  ['层/bias', { dtype: 'float16', shape: [2], values: [-1.5, 448] }],
  ['__proto__', { dtype: 'int32', shape: [3], values: [7, -8, 9] }],
]);

export async function contentsOf(tensor: Tensor) {
  return { dtype: tensor.dtype, shape: tensor.shape, values: [...(await tensor.read())] };
}

/** Loads a file of plain tensors, and gives their contents by name. */
export async function load(source: TensorSource, options?: LoadTensorsOptions) {
  const { tensors } = await loadTensors(device, source, options);
  return new Map(
    await Promise.all([...tensors.keys()].map(async (name) => [name, await contentsOf(tensors.tensor(name))] as const)),
  );
}

/** The fixtures and temporary files that this process holds open, on Linux. */
export function openFiles() {
  if (!existsSync('/proc/self/fd')) return [];
  const links = readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
  return links
    .flatMap((link) => (existsSync(link) ? [readlinkSync(link)] : []))
    .filter((path) => /fixtures|warpweft-io-/.test(path));
}

/** Also checks that nothing is left allocated or open. */
export async function expectRefusal(source: unknown, code: ErrorCode, cause: string, options?: LoadTensorsOptions) {
  await using own = await cpu({ threads: 1 });
  const error = await loadTensors(own, source as TensorSource, options).catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(WarpweftError);
  expect(error).toMatchObject({ code, message: expect.stringContaining(cause) });
  expect({ liveBytes: own.memory().liveBytes, open: openFiles() }).toEqual({ liveBytes: 0, open: [] });
}

/** A folder that lasts until the end of the test. Gives the path of a file in it. */
export function folderWith(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'warpweft-io-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), data);
  }
  return (name: string) => join(folder, name);
}

const u16 = (value: number) => Buffer.from(Uint16Array.of(value).buffer);
export const u32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
export const u64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
export const text = (value: string) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);

export type GgufTensor = readonly [name: string, shape: readonly number[], type: number, offset: number];

/** Each key is its name, its type and its value. */
export function ggufFile(
  keys: readonly Buffer[][],
  tensors: readonly GgufTensor[] = [],
  data: Uint8Array = Buffer.alloc(0),
  version = 3,
) {
  const infos = tensors.flatMap(([name, shape, type, offset]) => [
    text(name),
    u32(shape.length),
    ...shape.toReversed().map(u64),
    u32(type),
    u64(offset),
  ]);
  const header = Buffer.concat([
    Buffer.from('GGUF'),
    u32(version),
    u64(tensors.length),
    u64(keys.length),
    ...keys.flat(),
    ...infos,
  ]);
  return Buffer.concat([header, Buffer.alloc(-header.length & 31), data]);
}

/** The last four fields make the archive lie. */
export interface ZipMember {
  name: string;
  data: Uint8Array;
  method?: number;
  flags?: number;
  crc?: number;
  byteLength?: number;
  startByte?: number;
}

export function zipFile(...members: ZipMember[]) {
  const [bodies, records]: Buffer[][] = [[], []];
  let position = 0;
  for (const { data, method = 8, flags = 0, ...given } of members) {
    const [name, packed] = [Buffer.from(given.name), method === 8 ? deflateRawSync(data, { level: 1 }) : data];
    const crc = given.crc === undefined ? gzipSync(data, { level: 0 }).subarray(-8, -4) : u32(given.crc);
    const fields = [
      u16(20),
      u16(flags),
      u16(method),
      u32(0),
      crc,
      u32(packed.length),
      u32(given.byteLength ?? data.length),
      u16(name.length),
      u16(0),
    ];
    const body = Buffer.concat([u32(0x04034b50), ...fields, name, packed]);
    records.push(u32(0x02014b50), u16(20), ...fields, Buffer.alloc(10), u32(given.startByte ?? position), name);
    bodies.push(body);
    position += body.length;
  }
  const [directory, count] = [Buffer.concat(records), u16(members.length)];
  return Buffer.concat([
    ...bodies,
    directory,
    u32(0x06054b50),
    u32(0),
    count,
    count,
    u32(directory.length),
    u32(position),
    u16(0),
  ]);
}

export function npyHeader(descr: string, shape: readonly number[], fortranOrder = false) {
  const dict = `{'descr': '${descr}', 'fortran_order': ${fortranOrder ? 'True' : 'False'}, 'shape': (${shape},)}`;
  return Buffer.concat([Buffer.from('\x93NUMPY\x01\0', 'latin1'), u16(118), Buffer.from(dict.padEnd(118))]);
}
