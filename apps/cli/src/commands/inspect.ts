import { parseNpyHeader, parseSafetensorsHeader, type Source } from '@warpweft/tensor/internal/io';

import { defineCommand } from '../command.js';
import { printLine } from '../standard-output.js';
import { formatOf, withSource } from '../tensor-input.js';
import { formatColumns, formatJson } from '../terminal.js';

interface Contents {
  readonly tensors: readonly { name?: string; dtype: string; shape: readonly number[] }[];
  readonly metadata?: Readonly<Record<string, string>>;
}

export const command = defineCommand({
  description:
    'Lists the name, dtype and shape of each tensor in a .npy or .safetensors file. Only the header is read.',
  operands: ['FILE'],
  options: { json: { help: "print an object, which also has the file's metadata" } },
  examples: ['inspect model.safetensors'],
  async run([path], { json }) {
    const contents = await withSource(path, contentsOf);
    const rows = contents.tensors.map(({ name, dtype, shape }) => [
      ...(name === undefined ? [] : [name]),
      dtype,
      `[${shape.join(', ')}]`,
    ]);
    printLine(json ? formatJson(contents) : formatColumns(rows).join('\n'));
  },
});

function contentsOf(source: Source): Contents {
  if (formatOf(source) === 'npy') {
    const { dtype, shape } = parseNpyHeader(source);
    return { tensors: [{ dtype, shape }] };
  }
  const { entries, metadata } = parseSafetensorsHeader(source);
  return {
    tensors: Array.from(entries, ([name, { dtype, typeName, shape }]) => ({ name, dtype: dtype ?? typeName, shape })),
    metadata,
  };
}
