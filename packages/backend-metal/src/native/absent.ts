// What a bundler for the browser gets in place of open.ts, so that it pulls in no Node code.
import { unavailable } from '@warpweft/tensor/internal';

import type { MetalDriver } from '../driver.js';

export const systemDriver: MetalDriver = {
  open() {
    throw unavailable('metal', 'Metal needs Node on macOS; in a browser, use webgpu()');
  },
};
