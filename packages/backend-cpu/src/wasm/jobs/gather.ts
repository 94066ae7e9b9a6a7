// Rows of a table, by index.
import { countOf } from '../../jobs/matrix.js';
import type { GatherJob } from '../../jobs/selection.js';
import { Addressing } from './addressing.js';
import { stageOf, type Setup, type Stage } from './setup.js';
import { moveOf } from './transfer.js';

export function prepareGather(setup: Setup, job: GatherJob): Stage {
  const [table, indices, out] = [job.table, job.indices, job.out].map((matrix) => new Addressing(matrix));
  const [copy, fill] = [job.table.conjugate, false].map((conjugate) => moveOf(setup, out.dtype, out.dtype, conjugate));
  const [rows, fromColumn, toColumn] = [countOf(table.rows), table.columns[0].stride, out.columns[0].stride];
  const missing = new Int32Array(4);
  new Uint8Array(missing.buffer).set(job.missing);
  const writeMissing = setup.table([...missing]);

  return stageOf(job.grid, ({ batch, row, rows: count, column, columns }, frame) => {
    const words = new Int32Array(setup.library.memory.buffer);
    const [from, to] = [table.rowsAt(frame, batch, 0, column), out.rowsAt(frame, batch, row, column)];
    const { address, pitch } = indices.rowsAt(frame, batch, row, 0);
    let element: number | undefined;
    for (let i = 0; i < count; i++) {
      const index = words[(address + i * pitch) >>> 2];
      const target = to.address + i * to.pitch;
      if (index >= 0 && index < rows)
        copy(from.address + index * from.pitch, 0, fromColumn, target, 0, toColumn, 1, columns);
      else fill((element ??= writeMissing(frame)), 0, 0, target, 0, toColumn, 1, columns);
    }
  });
}
