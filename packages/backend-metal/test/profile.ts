// What the backend promises, for the conformance suite.
import type { Profile } from '@warpweft/conformance';
import { dtypes, type DType } from '@warpweft/dtype';

const FLOATS: DType[] = ['float32', 'float16', 'bfloat16'];
const WITHOUT_DOUBLES = dtypes.filter((dtype) => dtype !== 'float64' && dtype !== 'complex128');

export const PROFILE = {
  revision: 'latest',
  effort: 'smoke',
  strictIeee: false,
  dtypes: {
    cast: WITHOUT_DOUBLES,
    add: WITHOUT_DOUBLES,
    matmul: [...FLOATS, 'int32', 'uint32'],
    conv: FLOATS,
    convTranspose: FLOATS,
    convInputGrad: FLOATS,
    convWeightGrad: FLOATS,
    im2col: FLOATS,
    col2im: FLOATS,
  },
} as const satisfies Profile;
