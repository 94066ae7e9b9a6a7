// The npm package that has llama.cpp's libraries for this machine. conda-forge's build has no AVX, so it is no peer.
const PLATFORMS: Readonly<Partial<Record<string, string>>> = {
  'darwin-arm64': 'mac-arm64-metal',
  'darwin-x64': 'mac-x64',
  'win32-arm64': 'win-arm64',
  'win32-x64': 'win-x64',
};

const host = `${process.platform}-${process.arch}`;
const platform = PLATFORMS[host] ?? host;

/** The version is exact, since the workers know where its structs keep some settings. */
export const llamaCppBuild = { platform, name: `@node-llama-cpp/${platform}`, version: '3.21.1' };
