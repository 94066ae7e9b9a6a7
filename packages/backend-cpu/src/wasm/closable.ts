// Only the garbage collector can free a WebAssembly memory, and every compiled kernel refers to it. So a device, its
// tensors and its plans reach the engine through one link, which closing cuts.
import { WarpweftError } from '@warpweft/dtype';

import type { Engine, CompiledJob } from '../engine.js';

export function closable<Memory extends object>(opened: Engine<Memory>): Engine<Memory> {
  let link: { engine: Engine<Memory>; jobs: WeakMap<object, CompiledJob<Memory>> } | undefined;
  link = { engine: opened, jobs: new WeakMap() };

  function linked(): NonNullable<typeof link> {
    if (!link) throw new WarpweftError('DISPOSED', 'cpu: the engine is closed');
    return link;
  }

  return {
    info: opened.info,
    machine: opened.machine,
    compile(job) {
      const compiled = linked().engine.compile(job);
      const handle: CompiledJob<Memory> = {
        workspaceBytes: compiled.workspaceBytes,
        run: (...operands) => (linked().jobs.get(handle) as CompiledJob<Memory>).run(...operands),
      };
      linked().jobs.set(handle, compiled);
      return handle;
    },
    allocate: (byteLength, zeroed) => linked().engine.allocate(byteLength, zeroed),
    allocateSpare: (byteLength) => linked().engine.allocateSpare(byteLength),
    free: (memory) => link?.engine.free(memory),
    byteLengthOf: (memory) => linked().engine.byteLengthOf(memory),
    pooledBytes: () => link?.engine.pooledBytes?.() ?? 0,
    createRegistry: () => linked().engine.createRegistry(),
    onShortage: (giveWay) => linked().engine.onShortage(giveWay),
    upload: (...given) => linked().engine.upload(...given),
    download: (...given) => linked().engine.download(...given),
    downloadSync: (...given) => linked().engine.downloadSync(...given),
    beginAccess: (memory) => linked().engine.beginAccess(memory),
    endAccess: () => link?.engine.endAccess(),
    synchronize: () => linked().engine.synchronize(),
    close: () =>
      linked()
        .engine.close()
        .finally(() => (link = undefined)),
  };
}
