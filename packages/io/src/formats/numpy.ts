// NumPy's files: .npy with one array, and .npz, a zip archive of those.
import { WarpweftError } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import { invalidFile, missingTensor, parseNpyHeader } from '@warpweft/tensor/internal/io';

import { checkLimit, tensorEntry, type Catalog, type Entry, type Request } from '../catalog.js';
import { Input } from '../input.js';
import { readDirectory, type Member } from './zip-directory.js';
import { openMember, PEEKED_BYTES } from './zip-member.js';

/** What numpy.savez calls an array that is given no name. */
const UNNAMED = 'arr_0';
const EXTENSION = '.npy';
/** The limit on the total size of the deflated arrays that one call loads, once inflated. */
const MAX_INFLATED_BYTES = 2 ** 34;
/** NumPy pads nearly every header to this. */
const USUAL_HEADER_BYTES = 128;

export async function readNpy({ input }: Request): Promise<Catalog> {
  return { entries: new Map([[UNNAMED, tensorEntry(input, await input.parse(parseNpyHeader))]]), metadata: {} };
}

export async function readNpz({ input, names, signal }: Request): Promise<Catalog> {
  const arrays = arraysOf(input, await readDirectory(input));
  for (const name of names ?? []) if (!arrays.has(name)) throw missingTensor(input.name, name, arrays.keys());
  const wanted = [...arrays].filter(([name]) => names?.has(name) ?? true);
  const inflatedBytes = wanted.reduce((sum, [, member]) => sum + (member.isStored ? 0 : member.byteLength), 0);
  checkLimit(input, 'the inflated size of the arrays in bytes', inflatedBytes, MAX_INFLATED_BYTES);

  input.expect(
    wanted.map(([, { startByte, endByte }]) => ({ startByte, endByte: Math.min(endByte, startByte + PEEKED_BYTES) })),
  );
  const entries = new Map<string, Entry>();
  for (const [name, member] of wanted) {
    const label = `${input.name}: array ${show(name)}`;
    const array = new Input(label, openMember(label, input, member), signal);
    entries.set(name, {
      ...(await describeArray(array)),
      within: { input, startByte: member.startByte, endByte: member.endByte },
    });
  }
  return { entries, metadata: {} };
}

/** Other members are passed over, such as folders and the resource forks that macOS adds. */
function arraysOf(input: Input, members: readonly Member[]): Map<string, Member> {
  const arrays = new Map<string, Member>();
  for (const member of members) {
    if (!member.name.endsWith(EXTENSION) || member.name.startsWith('__MACOSX/')) continue;
    const name = member.name.slice(0, -EXTENSION.length);
    if (arrays.has(name)) throw invalidFile(input, `the archive has two arrays named ${show(name)}`);
    arrays.set(name, member);
  }
  if (arrays.size > 0 || members.length === 0) return arrays;
  if (members.some(({ name }) => name.endsWith('data.pkl')))
    throw invalidFile(
      input,
      'it is a zip archive from torch.save, whose pickle is never run; save it with safetensors',
    );
  throw invalidFile(input, `it is a zip archive with no .npy file, but ${show(members.map(({ name }) => name))}`);
}

async function describeArray(input: Input): Promise<Entry> {
  try {
    const entry = tensorEntry(input, await input.parse(parseNpyHeader, USUAL_HEADER_BYTES));
    // So reading the array reaches the member's end, where its checksum is compared.
    if (entry.endByte === input.byteLength) return entry;
    throw invalidFile(input, `${input.byteLength - entry.endByte} bytes follow its elements`);
  } catch (error) {
    if (!(error instanceof WarpweftError && error.code === 'UNSUPPORTED_DTYPE')) throw error;
    return {
      input,
      startByte: 0,
      endByte: 0,
      contents: { kind: 'refused', typeName: 'unsupported', error: () => error },
    };
  } finally {
    await input.close();
  }
}
