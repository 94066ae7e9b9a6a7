// Builds the addon for the target platform. It needs nothing of CUDA.
import { fileURLToPath } from 'node:url';

import { addonFolder, buildNative, isMsvc, target } from '@warpweft/tooling/native';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

await buildNative({
  kind: 'addon',
  sources: ['api', 'context', 'gpu', 'staging', 'binding'].map((name) => ({ file: path(`${name}.cpp`) })),
  flags: isMsvc ? [] : ['-O1'], // The time goes in the driver.
  linkFlags: target.os === 'linux' ? ['-ldl'] : [],
  output: `${addonFolder()}/warpweft_cuda.node`,
  buildDirectory: path('../build/addon'),
});
