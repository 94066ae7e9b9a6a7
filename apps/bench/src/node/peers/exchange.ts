// The temporary files through which operands reach the peers and results come back.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import type { Operand, Operands } from '../../workloads/operands.js';
import type { OperandFiles } from './protocol.js';

export class Exchange {
  readonly #directory = mkdtempSync(join(tmpdir(), 'warpweft-bench-'));
  readonly resultPath = join(this.#directory, 'result');
  #written: { operands: WeakRef<Operands>; files: OperandFiles } | undefined;

  readonly close = (): void => {
    process.off('exit', this.close);
    rmSync(this.#directory, { recursive: true, force: true });
  };

  constructor() {
    process.on('exit', this.close);
  }

  /** Writes the operands once, however many peers ask for them. */
  offer(operands: Operands): OperandFiles {
    if (this.#written?.operands.deref() === operands) return this.#written.files;
    const files = Object.fromEntries(
      Object.entries(operands).map(([name, operand]) => [name, this.#write(name, operand)]),
    );
    this.#written = { operands: new WeakRef(operands), files };
    return files;
  }

  /** Removes the file, so that no peer can be credited with another's result. */
  takeResult(): Uint8Array {
    const bytes = readFileSync(this.resultPath);
    rmSync(this.resultPath);
    return bytes;
  }

  #write(name: string, { bytes, shape, dtype }: Operand): OperandFiles[string] {
    const path = join(this.#directory, name);
    rmSync(path, { force: true }); // Overwriting a file makes some file systems flush it, while the clock runs.
    writeFileSync(path, bytes);
    return { path, shape, dtype };
  }
}
