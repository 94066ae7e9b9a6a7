// What the backend claims to the conformance suite.
import type { Profile } from '@warpweft/conformance';
import { dtypes, type DType } from '@warpweft/dtype';
import { tileConfigs } from '@warpweft/gemm';

const floats: DType[] = ['float32', 'float16', 'bfloat16'];
const withoutDoubles = dtypes.filter((dtype) => dtype !== 'float64' && dtype !== 'complex128');

export const profile: Profile = {
  revision: 'latest',
  dtypes: {
    matmul: [...floats, 'float8_e4m3fn', 'float8_e5m2', 'int8', 'uint8', 'int32', 'uint32'],
    conv: floats,
    convTranspose: floats,
    convInputGrad: floats,
    convWeightGrad: floats,
    im2col: floats,
    col2im: floats,
    add: withoutDoubles,
    cast: withoutDoubles.filter((dtype) => dtype !== 'int64' && dtype !== 'uint64'),
  },
  strictIeee: false,
  tiles: [tileConfigs.webgpu],
  effort: 'smoke',
};

/** The cases that build, and run, every tiled kernel. */
export const forceEveryCandidate = [
  '*/edges',
  '*/{epilogue,sequential}/float32',
  'vectors',
  'pitfalls/{sums-are,int8-products,uint8-products}*',
];

/** The patterns of the cases that force no candidate. */
export const cheap = forceEveryCandidate.map((pattern) => `!${pattern}`);
