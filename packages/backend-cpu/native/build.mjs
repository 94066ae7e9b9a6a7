// Builds the addon for the target platform.
import { addonFolder, buildNative } from '@warpweft/tooling/native';

import { coreSources, path } from './sources.mjs';

await buildNative({
  kind: 'addon',
  sources: [{ file: path('binding.cpp') }, ...coreSources()],
  output: `${addonFolder()}/warpweft_cpu.node`,
  buildDirectory: path('../build/addon'),
});
