// For Warpweft's own packages. Like every /internal entry point, it may change between releases.
export { allocateBytes, allocateHost, viewBytes } from '../bytes.js';
export { decodeOwned } from '../decode.js';
export {
  checkDType,
  dtypeOfArray,
  isDType,
  isIntegral,
  kindOf,
  partsOf,
  storageArrayOf,
  valueArrayOf,
} from '../dtypes.js';
export { encodeOrView } from '../encode.js';
export { minifloats, narrow, valuesOf, type Minifloat } from '../minifloat.js';
export { escapeControls, printable, show } from '../show.js';
