// The problems whose source is listed. Each is `{ name, plan, operands, options }`, for which every candidate is taken,
// or `{ name, call }`, where the operation has no plan. Operands are functions of a device and the API.

const FLOATS = ['float32', 'float16', 'bfloat16', 'float64'];
const OTHERS = [
  'float8_e4m3fn',
  'float8_e5m2',
  'int8',
  'uint8',
  'int16',
  'int32',
  'uint32',
  'int64',
  'complex64',
  'bool',
];

const zeros =
  (dtype, ...shape) =>
  (device) =>
    device.zeros(shape, { dtype });
const view = (operand, change) => (device) => change(operand(device));
const transposed = (operand) => view(operand, (tensor) => tensor.transpose());
const constant = (operand) => view(operand, (tensor) => tensor.copy({ constant: true }));

function* matmuls(dtype) {
  const problem = (name, a, b, options, others) => ({
    name: `matmul/${dtype}/${name}`,
    plan: 'planMatmul',
    operands: { a, b, ...others },
    options,
  });
  const of = (...shape) => zeros(dtype, ...shape);
  yield problem('aligned', of(256, 128), of(128, 256));
  yield problem('one-row', of(1, 2048), constant(transposed(of(64, 2048))));
  if (!['float32', 'float16', 'int8'].includes(dtype)) return;
  yield problem('ragged', transposed(of(3, 67, 131)), transposed(of(133, 67)));
  yield problem('few-rows', of(3, 2048), transposed(of(64, 2048)));
  if (dtype !== 'float32')
    return yield problem('widened', of(32, 32), of(32, 32), { outDType: dtype === 'int8' ? 'int32' : 'float32' });
  yield problem('deep', of(32, 8192), constant(of(8192, 32)));
  yield problem('sequential', of(40, 40), of(40, 40), { accumulation: 'sequential' });
  yield problem(
    'epilogue',
    of(40, 40),
    of(40, 40),
    { alpha: 2, beta: 3, activation: 'gelu' },
    { bias: of(40), addend: of(40, 40) },
  );
  for (const activation of ['relu', 'relu6', 'gelu_tanh', 'silu', 'sigmoid', 'tanh', { leakyRelu: 0.5 }]) {
    const name = activation.leakyRelu ? 'leakyRelu' : activation;
    yield {
      name: `matmul/${dtype}/${name}`,
      call: ({ matmul }, device) => matmul(of(8, 8)(device), of(8, 8)(device), { activation }),
    };
  }
}

function* convolutions(dtype) {
  const problem = (name, plan, operands, options) => ({ name: `conv/${dtype}/${name}`, plan, operands, options });
  const of = (...shape) => zeros(dtype, ...shape);
  const [input, weight, outputGrad] = [of(2, 32, 16, 16), constant(of(32, 32, 3, 3)), of(2, 32, 14, 14)];
  yield problem('3x3', 'planConv', { input, weight, bias: of(32) }, { padding: 1, activation: 'relu' });
  yield problem('depthwise', 'planConv', { input, weight: of(32, 1, 3, 3) }, { groups: 32, padding: 1 });
  yield problem('im2col', 'planIm2col', { input }, { kernel: 3, padding: 1 });
  yield problem('col2im', 'planCol2im', { columns: of(1, 18, 49) }, { kernel: 3, size: [9, 9] });
  if (dtype !== 'float32') return;
  yield problem('1x1', 'planConv', { input, weight: of(24, 32, 1, 1) });
  yield problem(
    'channels-last',
    'planConv',
    { input: of(1, 17, 17, 32), weight },
    { layout: 'channels-last', stride: 2 },
  );
  yield problem('1d', 'planConv', { input: of(1, 6, 50), weight: of(10, 3, 5) }, { groups: 2, dilation: 2 });
  yield problem('3d', 'planConv', { input: of(1, 3, 6, 6, 6), weight: of(5, 3, 3, 3, 3) }, { padding: 'same' });
  yield problem('transposed', 'planConvTranspose', { input, weight }, { stride: 2 });
  yield problem('input-grad', 'planConvInputGrad', { outputGrad, weight }, { inputShape: [2, 32, 16, 16] });
  yield problem('weight-grad', 'planConvWeightGrad', { input, outputGrad }, { weightShape: [32, 32, 3, 3] });
}

function* elementwise(dtype) {
  const [matrix, row] = [zeros(dtype, 24, 40), zeros(dtype, 40)];
  const calls = {
    add: ({ add }, device) => add(matrix(device), matrix(device)),
    'add-broadcast': ({ add }, device) => add(matrix(device), row(device)),
    transpose: (_, device) => matrix(device).transpose().copy(),
    'to-float32': (_, device) => matrix(device).cast('float32'),
    'from-float32': (_, device) => device.zeros([24, 40]).cast(dtype),
  };
  for (const [name, call] of Object.entries(calls)) yield { name: `elementwise/${dtype}/${name}`, call };
}

function* quantized() {
  const blockBytes = { q4_0: 18, q4_1: 20, q5_0: 22, q5_1: 24, q8_0: 34 };
  const longBlockBytes = { q2_K: 84, q3_K: 110, q4_K: 144, q5_K: 176, q6_K: 210 };
  for (const format of Object.keys({ ...blockBytes, ...longBlockBytes })) {
    const bytes = new Uint8Array(64 * (longBlockBytes[format] ?? 8 * blockBytes[format]));
    const weight = (device, api) => api.quantizedFromBytes(device, bytes, { shape: [64, 256], format });
    for (const rows of [1, 64])
      yield {
        name: `linear/${format}/${rows}`,
        plan: 'planLinear',
        operands: { x: zeros('float32', rows, 256), weight },
      };
    yield { name: `dequantize/${format}`, call: (api, device) => api.dequantize(weight(device, api)) };
  }
  const operands = { x: zeros('float32', 3, 256), weight: zeros('bfloat16', 64, 256), scale: zeros('float32', 64) };
  yield { name: 'linear/bfloat16/scale', plan: 'planLinear', operands };
  for (const format of ['q8_0', 'q4_0'])
    yield { name: `quantize/${format}`, call: ({ quantize }, device) => quantize(device.zeros([16, 64]), format) };
}

function* betweenProducts(dtype) {
  const of = (...shape) => zeros(dtype, ...shape);
  for (const queries of [1, 64]) {
    const operands = { q: of(1, 4, queries, 64), k: of(1, 2, 300, 64), v: of(1, 2, 300, 64) };
    yield { name: `attention/${dtype}/${queries}`, plan: 'planAttention', operands, options: { causal: true } };
  }
  const calls = {
    mul: ({ mul }, x) => mul(x, x),
    activate: ({ activate }, x) => activate(x, 'silu'),
    sum: ({ sum }, x) => sum(x, { axis: -1 }),
    argmax: ({ argmax }, x) => argmax(x, { axis: -1 }),
    softmax: ({ softmax }, x) => softmax(x),
    layerNorm: ({ layerNorm }, x) => layerNorm(x),
    rmsNorm: ({ rmsNorm }, x) => rmsNorm(x),
    rope: ({ rope }, x, device) => rope(x, of(24, 20)(device), of(24, 20)(device)),
    maxPool: ({ maxPool2d }, x) => maxPool2d(x, { kernel: 3, stride: 2 }),
    avgPool: ({ avgPool2d }, x) => avgPool2d(x, { kernel: 2 }),
    gather: ({ gather }, x, device) => gather(x.reshape([-1, 40]), zeros('int32', 5)(device)),
    topK: ({ topK }, x) => topK(x, 5),
  };
  for (const [name, call] of Object.entries(calls))
    yield { name: `${name}/${dtype}`, call: (api, device) => call(api, of(1, 8, 24, 40)(device), device) };
}

/** A checkout from before that package lists none of these. */
const needing = (needs) => (problem) => ({ ...problem, needs });

export const problems = [
  ...[...FLOATS, ...OTHERS].flatMap((dtype) => [...matmuls(dtype), ...elementwise(dtype)]),
  ...[...FLOATS, 'int8'].flatMap((dtype) => [...convolutions(dtype)]),
  ...['float32', 'float16'].flatMap((dtype) => [...betweenProducts(dtype)]).map(needing('attention')),
  ...[...quantized()].map(needing('quant')),
];
