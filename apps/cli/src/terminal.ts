// Text for a terminal, which nothing from a file, an option or a driver may steer.
import { escapeControls } from '@warpweft/dtype/internal';
import type { LoadProgress } from '@warpweft/io';

/** A longer cell pushes its own row out of line, and not all the others. */
const MAX_COLUMN_WIDTH = 100;
const MEGABYTE = 1e6;

/** One printable line per row, with the cells aligned. */
export function formatColumns(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(escapeControls));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach(
      ({ length }, column) => (widths[column] = Math.min(Math.max(widths[column] ?? 0, length), MAX_COLUMN_WIDTH)),
    );
  }
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]))
      .join('  ')
      .trimEnd(),
  );
}

/** JSON on one line, with strings for the numbers that it lacks. JSON.stringify alone escapes only the controls of ASCII. */
export function formatJson(value: unknown): string {
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const escape = (character: string): string =>
    escapeControls(character) === character ? character : character.split('').map(escapeUnit).join('');
  const spell = (_: string, item: unknown): unknown =>
    typeof item === 'bigint' || (typeof item === 'number' && !Number.isFinite(item)) ? String(item) : item;
  return JSON.stringify(value, spell).replace(/[^ -~]/gu, escape);
}

/** Rewrites a line of progress on standard error, if that is a terminal. Clear it with '' before printing. */
export function showStatus(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r${escapeControls(text)}\x1b[K`);
}

/** Shows how far `load` is, each time that it gains a percent, and leaves no trace. */
export async function withProgress<T>(
  label: string,
  load: (onProgress: (progress: LoadProgress) => void) => Promise<T>,
): Promise<T> {
  let shown = '';
  try {
    return await load(({ loadedBytes, totalBytes }) => {
      if (totalBytes < MEGABYTE) return;
      const text = `${Math.floor((100 * loadedBytes) / totalBytes)}% of ${Math.round(totalBytes / MEGABYTE)} MB: ${label}`;
      // A line that wraps could not be rewritten.
      if (text !== shown) showStatus((shown = text).slice(0, (process.stderr.columns || 80) - 1));
    });
  } finally {
    if (shown) showStatus('');
  }
}
