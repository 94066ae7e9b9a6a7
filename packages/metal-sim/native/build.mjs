// Builds the simulator for the target platform. Its fibers need makecontext, which Windows and musl lack.
import { fileURLToPath } from 'node:url';

import { addonFolder, buildNative, target } from '@warpweft/tooling/native';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

if (target.os !== 'win32' && target.libc !== 'musl') {
  await buildNative({
    kind: 'addon',
    sources: [
      { file: path('binding.cpp'), flags: ['-O1'] },
      ...['dispatch', 'fiber', 'hooks', 'library', 'memory', 'simdgroup'].map((name) => ({
        file: path(`${name}.cpp`),
      })),
    ],
    linkFlags: ['-ldl'],
    output: `${addonFolder()}/metal_sim.node`,
    buildDirectory: path('../build'),
  });
}
