// Devices that generate source and run none of it. Each opens from a checkout's packages, and gives `record` all the
// source that reaches its driver. Results stay zero, so a kernel that checks itself against a portable one passes.

const nothing = () => undefined;

/** An object with these members, whose every other method succeeds and gives such an object. */
const obliging = (members = {}) =>
  new Proxy(members, { get: (_, key) => (key in members || key === 'then' ? members[key] : () => obliging()) });

const webgpu = (features, info) => async (load, record) => {
  const limits = {
    maxBufferSize: 2 ** 28,
    maxStorageBufferBindingSize: 2 ** 27,
    maxComputeInvocationsPerWorkgroup: 256,
    maxComputeWorkgroupSizeX: 256,
    maxComputeWorkgroupStorageSize: 32768,
    maxComputeWorkgroupsPerDimension: 65535,
    minStorageBufferOffsetAlignment: 256,
    minUniformBufferOffsetAlignment: 256,
  };
  const device = obliging({
    limits,
    features: new Set(features),
    adapterInfo: info,
    queue: obliging(),
    lost: new Promise(nothing),
    popErrorScope: async () => null,
    createBuffer: (buffer) => obliging({ ...buffer, getMappedRange: (_, size) => new ArrayBuffer(size) }),
    createShaderModule: ({ code }) => record(code),
  });
  return (await load('backend-webgpu')).webgpu({ device });
};

const cuda = (arch) => async (load, record) => {
  const context = await (await load('ptx-sim')).simulatedDriver({ arch }).open(0);
  context.loadSync = ({ ptx }) => (record(ptx), { launch: nothing });
  return (await load('backend-cuda')).cuda({ driver: { open: async () => context } });
};

async function metal(load, record) {
  const gpu = {
    name: 'none',
    simdgroupMatrices: true,
    maxBufferBytes: 2 ** 30,
    workingSetBytes: 2 ** 32,
    maxThreadgroupBytes: 32768,
  };
  const session = obliging({ gpu, compile: ({ source }) => record(source) });
  return (await load('backend-metal')).metal({ driver: { open: () => session } });
}

/** In hexadecimal, with a line break after each byte that may be a `local.set` or an `end`, so that a diff stays short. */
const dump = (bytes) =>
  `${Buffer.from(bytes)
    .toString('hex')
    .replace(/../g, '$& ')
    .replace(/(21 ..|0b) /g, '$1\n')}\n`;

/** Every kernel returns `answer`. To the engine's probes, 1 means x86 with a fused multiply-add, and 0 means neither. */
const wasm = (answer, isa) => async (load, record) => {
  WebAssembly.Module = function (bytes) {
    record(dump(bytes));
  };
  WebAssembly.Instance = function () {
    this.exports = { run: () => answer };
  };
  return (await load('backend-cpu')).cpu({ engine: 'wasm', threads: 1, isa });
};

const matrixOf = (componentType) => ({ componentType, resultComponentType: 'f32', M: 8, N: 8, K: 8 });

export const targets = {
  'wgsl/plain': webgpu([], {}),
  'wgsl/matrices': webgpu(['subgroups', 'shader-f16', 'chromium-experimental-subgroup-matrix'], {
    subgroupMinSize: 32,
    subgroupMaxSize: 32,
    subgroupMatrixConfigs: ['f16', 'f32'].map(matrixOf),
  }),
  'ptx/sm_90a': cuda('sm_90a'),
  'metal/simdgroup': metal,
  'wasm/x86-fused': wasm(1),
  'wasm/x86': wasm(1, 'portable'),
  'wasm/arm': wasm(0),
};
