// From a call's layouts and options to the descriptor of a convolution or a gradient.
import type { DType } from '@warpweft/dtype';
import { show } from '@warpweft/dtype/internal';
import { describeProduct, epilogueDType, resolveEpilogue, resolveOutDType } from '@warpweft/gemm/internal';
import { resolveRequest } from '@warpweft/gemm/internal';
import {
  checkInteger,
  checkShape,
  checkSupported,
  commonDType,
  FLOAT_DTYPES,
  resolveOutput,
  sameShape,
  shapeMismatch,
} from '@warpweft/tensor/internal';
import type { Description, Layout, Options, Shape, Signature } from '@warpweft/tensor/internal';

import type { ConvDescriptor, ConvOperand } from './descriptors.js';
import { arrange, channelsFirst, checkSpatialRank, operandOf } from './operands.js';
import { resolveLayouts, type ChannelLayout } from './operands.js';
import { ROLES, shapeOf, type Geometry, type Role } from './roles.js';
import { imageUnder, windowsOver } from './window.js';

type Operands = readonly [Layout, Layout, Layout?, Layout?];

function checkGroups(
  operation: string,
  { groups = 1 }: Options,
  channelCounts: Readonly<Record<string, number>>,
): number {
  const count = checkInteger(operation, 'groups', groups, 1);
  for (const [name, channels] of Object.entries(channelCounts)) {
    if (channels % count !== 0)
      throw shapeMismatch(operation, `groups ${count} does not divide the ${channels} ${name} channels`);
  }
  return count;
}

/** The geometry of the forward convolution of a channels-first image shape with a weight shape. */
function forwardGeometry(operation: string, image: Shape, weight: Shape, options: Options): Geometry {
  const [batch, channels, ...sizes] = image;
  const [features, groupChannels, ...kernel] = weight;
  const groups = checkGroups(operation, options, { input: channels, output: features });
  if (groupChannels * groups !== channels) {
    const problem = `input has ${channels} channels, but weight ${show(weight)} with groups ${groups} takes ${groupChannels * groups}`;
    throw shapeMismatch(
      operation,
      `${problem}; weight is [out, in / groups, ...kernel], and layout says where the channels are`,
    );
  }
  return {
    batch,
    groups,
    groupChannels,
    groupFeatures: features / groups,
    axes: windowsOver(operation, sizes, kernel, options),
  };
}

interface Problem {
  readonly op: ConvDescriptor['op'];
  readonly dtype: DType;
  readonly geometry: Geometry;
  /** The two operands that are not the result. */
  readonly given: Partial<Record<Role, ConvOperand>>;
  readonly resultLayout: ChannelLayout;
}

/** What all four have in common: the result, the epilogue and the request. */
function complete(operation: string, { inputs, out: givenOut, options }: Signature, problem: Problem): Description {
  const { op, geometry, given, resultLayout } = problem;
  const [, , addend, bias, scale] = inputs;
  const dtype = epilogueDType(operation, problem.dtype, scale);
  const [, , result] = ROLES[op];
  const shape = shapeOf(result, geometry);
  const outDType = resolveOutDType(operation, dtype, options.outDType, givenOut);
  const out = resolveOutput(operation, givenOut, outDType, arrange(shape, resultLayout));
  const { epilogue, addendStrides } = resolveEpilogue(
    operation,
    { dtype, out, channels: shape[1], bias, scale, addend },
    options,
  );
  const descriptor: ConvDescriptor = {
    op,
    request: resolveRequest(operation, options),
    ...geometry,
    ...({ ...given, [result]: operandOf(out, resultLayout) } as Record<Role, ConvOperand>),
    addend: addendStrides && operandOf({ dtype: outDType, strides: addendStrides, constant: false }, resultLayout),
    epilogue,
  };
  const windows = geometry.axes.map((axis) => axis.windows);
  return { ...describeProduct(descriptor, problem.dtype, out), windows };
}

export function describeConv(operation: string, signature: Signature, rank?: number): Description {
  const [input, weight] = signature.inputs as Operands;
  const dtype = checkSupported(operation, commonDType(operation, { input, weight }), [
    ...FLOAT_DTYPES,
    'int8',
    'uint8',
  ]);
  checkSpatialRank(operation, 'weight', weight.shape, checkSpatialRank(operation, 'input', input.shape, rank));
  const { layout, outputLayout } = resolveLayouts(operation, signature.options);
  const geometry = forwardGeometry(operation, channelsFirst(input.shape, layout), weight.shape, signature.options);
  const given = { image: operandOf(input, layout), weight: operandOf(weight) };
  return complete(operation, signature, { op: 'conv', dtype, geometry, given, resultLayout: outputLayout });
}

export function describeConvTranspose(operation: string, signature: Signature, rank?: number): Description {
  const [input, weight] = signature.inputs as Operands;
  const dtype = checkSupported(operation, commonDType(operation, { input, weight }), FLOAT_DTYPES);
  checkSpatialRank(operation, 'weight', weight.shape, checkSpatialRank(operation, 'input', input.shape, rank));
  const { layout, outputLayout } = resolveLayouts(operation, signature.options);
  const [batch, features, ...windowCounts] = channelsFirst(input.shape, layout);
  const [weightFeatures, groupChannels, ...kernel] = weight.shape;
  const groups = checkGroups(operation, signature.options, { input: features });
  if (weightFeatures !== features) {
    const problem = `input has ${features} channels, but weight ${show(weight.shape)} takes ${weightFeatures}`;
    throw shapeMismatch(
      operation,
      `${problem}; weight is [in, out / groups, ...kernel], and layout says where the channels are`,
    );
  }
  const axes = imageUnder(operation, windowCounts, kernel, signature.options);
  const geometry = { batch, groups, groupChannels, groupFeatures: features / groups, axes };
  const given = { features: operandOf(input, layout), weight: operandOf(weight) };
  return complete(operation, signature, { op: 'convTranspose', dtype, geometry, given, resultLayout: outputLayout });
}

function checkOutputGrad(
  operation: string,
  outputGrad: Layout,
  geometry: Geometry,
  layout: ChannelLayout,
): ConvOperand {
  const expected = arrange(shapeOf('features', geometry), layout);
  if (sameShape(outputGrad.shape, expected)) return operandOf(outputGrad, layout);
  throw shapeMismatch(
    operation,
    `outputGrad has shape ${show(outputGrad.shape)}, but the forward convolution gives ${show(expected)}`,
  );
}

export function describeInputGrad(operation: string, signature: Signature): Description {
  const [outputGrad, weight] = signature.inputs as Operands;
  const dtype = checkSupported(operation, commonDType(operation, { outputGrad, weight }), FLOAT_DTYPES);
  const inputShape = checkShape(operation, signature.options.inputShape, 'inputShape');
  checkSpatialRank(operation, 'inputShape', inputShape, checkSpatialRank(operation, 'weight', weight.shape));
  const { layout, outputLayout } = resolveLayouts(operation, signature.options);
  const geometry = forwardGeometry(operation, channelsFirst(inputShape, layout), weight.shape, signature.options);
  const given = { features: checkOutputGrad(operation, outputGrad, geometry, outputLayout), weight: operandOf(weight) };
  return complete(operation, signature, { op: 'convTranspose', dtype, geometry, given, resultLayout: layout });
}

export function describeWeightGrad(operation: string, signature: Signature): Description {
  const [input, outputGrad] = signature.inputs as Operands;
  const dtype = checkSupported(operation, commonDType(operation, { input, outputGrad }), FLOAT_DTYPES);
  const weightShape = checkShape(operation, signature.options.weightShape, 'weightShape');
  checkSpatialRank(operation, 'weightShape', weightShape, checkSpatialRank(operation, 'input', input.shape));
  const { layout, outputLayout } = resolveLayouts(operation, signature.options);
  const geometry = forwardGeometry(operation, channelsFirst(input.shape, layout), weightShape, signature.options);
  const given = {
    image: operandOf(input, layout),
    features: checkOutputGrad(operation, outputGrad, geometry, outputLayout),
  };
  return complete(operation, signature, {
    op: 'convWeightGrad',
    dtype,
    geometry,
    given,
    resultLayout: 'channels-first',
  });
}
