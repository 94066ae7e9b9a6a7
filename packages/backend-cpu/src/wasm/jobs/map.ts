// target = source, element by element: copy, cast and im2col.
import { byteWidth } from '@warpweft/dtype';

import type { MapJob } from '../../jobs/jobs.js';
import { keepsBits } from '../../jobs/matrix.js';
import { Addressing } from './addressing.js';
import { stageOf, type Setup, type Stage } from './setup.js';
import { Gather, Scatter } from './transfer.js';

export function prepareMap(setup: Setup, { grid, via, source, target }: MapJob): Stage {
  const gather = new Gather(setup, source, via);
  const matrix = new Addressing(target);
  if (matrix.isStrided && keepsBits(via, matrix.dtype)) {
    return stageOf(grid, (block, frame) => {
      const { address, pitch } = matrix.rowsAt(frame, block.batch, block.row, block.column);
      gather.copyToPlane(frame, block, { address, row: pitch, column: matrix.columns[0].stride });
    });
  }
  const scatter = new Scatter(setup, target, via);
  const buffer = setup.reserve(grid.blockRows, grid.blockColumns * byteWidth(via));
  return stageOf(grid, (block, frame) => scatter.copy(frame, block, gather.copy(frame, block, buffer.in(frame))));
}
