// Builds the addon, if the target platform is a Mac.
import { addonFolder, target } from '@warpweft/tooling/native';

import { buildAddon } from './addon.mjs';

if (target.os === 'darwin') await buildAddon(`${addonFolder()}/warpweft_metal.node`);
