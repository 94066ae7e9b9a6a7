// Which package may import which: the layers of docs/architecture.md, as eslint rules.
import { builtinModules } from 'node:module';

/** Each contract package may import the ones before it. */
const contracts = ['dtype', 'tensor', 'gemm', 'conv', 'ops', 'attention', 'quant', 'io', 'kernel-ir', 'gpu', 'ptx-opt'];
/** A program on the CPU installs nothing that is there for GPUs. */
const beforeGpu = contracts.slice(0, contracts.indexOf('kernel-ir'));
const backends = ['backend-cpu', 'backend-webgpu', 'backend-cuda', 'backend-metal'];
const checkers = ['conformance', 'ptx-sim', 'metal-sim'];

const hostGlobals = ['process', 'Buffer', 'require', 'navigator', 'window', 'document'];
const gpuGlobals = ['GPU', 'GPUAdapter', 'GPUDevice', 'GPUBuffer', 'GPUBufferUsage', 'GPUMapMode', 'GPUShaderStage'];

function layer(name, allowed, { portable = false } = {}) {
  const forbidden = [
    {
      regex: `^(warpweft$|@warpweft.(?!(${[name, ...allowed].join('|')})(?![\\w-])))`,
      message: `${name} may import only: ${allowed.join(', ') || 'itself'}.`,
    },
    {
      regex: `^[.][.].*\\b(${[...contracts, ...backends, ...checkers].join('|')}).(src|dist)\\b`,
      message: 'Import a package by its name.',
    },
  ];
  if (portable) {
    const names = builtinModules.filter((module) => !module.includes('/')).join('|');
    forbidden.push({ regex: `^(node:|(${names})(?![\\w-]))`, message: `${name} has to run in browsers.` });
  }
  return {
    files: [`packages/${name}/src/**`],
    rules: {
      'no-restricted-imports': ['error', { patterns: forbidden }],
      'no-restricted-syntax': [
        'error',
        ...forbidden.map(({ regex, message }) => ({ selector: `ImportExpression[source.value=/${regex}/]`, message })),
      ],
      'no-restricted-globals': ['error', ...(portable ? [...hostGlobals, ...gpuGlobals] : [])],
    },
  };
}

export const layerRules = [
  ...contracts.map((name, index) => layer(name, contracts.slice(0, index), { portable: true })),
  layer('addons', ['dtype']),
  ...backends.map((name) => layer(name, [...(name === 'backend-cpu' ? beforeGpu : contracts), 'addons'])),
  ...checkers.map((name) => layer(name, [...contracts, 'addons'], { portable: name === 'conformance' })),
];
