import { show } from '@warpweft/dtype/internal';
import type { Contents } from '@warpweft/io/internal';

import { defineCommand } from '../command.js';
import { printLine } from '../standard-output.js';
import { withFile } from '../tensor-input.js';
import { formatColumns, formatJson } from '../terminal.js';

export const command = defineCommand({
  description: [
    "Lists the name, dtype and shape of each tensor in a .npy, .npz, .safetensors or GGUF file, or in an index's shards.",
    "A GGUF file's metadata comes first, with long values shortened. Only headers are read.",
  ].join('\n'),
  operands: ['FILE'],
  options: { json: { help: "print an object, which has all of the file's metadata" } },
  examples: ['inspect model.safetensors', 'inspect model.gguf --json'],
  async run([path], { json }) {
    const { format, entries, metadata } = await withFile(path, undefined, (file) => file);
    const isNamed = format !== 'npy';
    const tensors = Array.from(entries, ([name, { contents }]) => ({
      ...(isNamed && { name }),
      ...describe(contents),
    }));
    if (json) return printLine(formatJson({ tensors, ...(isNamed && { metadata }) }));

    const rows = tensors.map(({ name, dtype, shape }) => [
      ...(name === undefined ? [] : [name]),
      dtype,
      shape ? `[${shape.join(', ')}]` : '',
    ]);
    const keys = format === 'gguf' ? Object.entries(metadata).map(([key, value]) => [key, summarize(value)]) : [];
    const tables = [keys, rows].filter((table) => table.length > 0);
    printLine(tables.map((table) => formatColumns(table).join('\n')).join('\n\n'));
  },
});

function describe(contents: Contents): { dtype: string; shape?: readonly number[] } {
  if (contents.kind === 'tensor') return { dtype: contents.stored.dtype, shape: contents.stored.shape };
  if (contents.kind === 'quantized') return { dtype: contents.spec.format, shape: contents.spec.shape };
  return { dtype: contents.typeName, shape: contents.shape };
}

function summarize(value: unknown): string {
  const text = typeof value === 'bigint' ? String(value) : show(value);
  return Array.isArray(value) && text.endsWith('…]') ? `${text} (${value.length} values)` : text;
}
