// For the tests of contracts, which need a device but no results.

/** A backend that computes nothing. It keeps the descriptors that it plans, and its kernels have the members of `kernel`. */
export function idleBackend(kernel = {}) {
  const descriptors = [];
  const nothing = () => undefined;
  const only = {
    name: 'only',
    order: 'sequential',
    exactFma: true,
    workspaceBytes: 0,
    candidates: ['only'],
    run: nothing,
  };
  return {
    descriptors,
    info: { backend: 'idle', name: 'test' },
    allocate: () => ({}),
    free: nothing,
    upload: nothing,
    download: async (_buffer, _start, byteLength) => new Uint8Array(byteLength),
    synchronize: async () => undefined,
    plan(descriptor) {
      descriptors.push(descriptor);
      return { ...only, ...kernel };
    },
  };
}
