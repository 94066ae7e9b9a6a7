export { addonPath, platform } from './find.js';
export { requireAddon } from './load.js';
