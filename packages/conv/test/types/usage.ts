// Compiled, never run: what the types of dtype, tensor, gemm and conv infer and refuse.
import { avgPool2d, col2im, conv2d, convInputGrad, convTranspose1d, im2col, maxPool2d, planConv } from '@warpweft/conv';
import { accumulatorDType, decode, type DType } from '@warpweft/dtype';
import { matmul, matmulBias, planMatmul, type MatmulOptions } from '@warpweft/gemm';
import { add, type Device, type Tensor } from '@warpweft/tensor';

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** `exactly<T>()(value)` compiles only if the value's type is T, and neither wider nor narrower. */
declare function exactly<Expected>(): <Actual>(
  value: Actual,
  ...proof: Same<Actual, Expected> extends true ? [] : [never]
) => void;
declare const device: Device;

const floats = device.tensor([[1, 2]]);
const bytes = device.tensor(new Int8Array(4));
const halves = device.zeros([2], { dtype: 'float16' });

exactly<'uint32'>()(accumulatorDType('uint8'));
exactly<BigInt64Array>()(decode(new Uint8Array(), 'int64'));

exactly<Tensor<'float32'>>()(floats);
exactly<Tensor<'int8'>>()(bytes.transpose().slice(0, 1).copy());
exactly<Tensor<'float32'>>()(device.tensor(new Float32Array(1)));
exactly<Tensor<'bfloat16'>>()(device.tensor(new Float64Array(1), { dtype: 'bfloat16' }));
exactly<Tensor<'float64'>>()(device.wrap(new Float64Array(1), { shape: [1] }));
exactly<Tensor<'float32'>>()(device.randn([1]));
exactly<Tensor<'float16'>>()(add(halves, halves));
exactly<Promise<Float32Array>>()(halves.read());
exactly<BigUint64Array>()(floats.cast('uint64').readSync());
exactly<{ sum: Tensor<'int8'> }>()(device.scope(() => ({ sum: add(bytes, bytes) })));

exactly<Tensor<'float16'>>()(matmul(halves, halves, { bias: floats, activation: { leakyRelu: 0.1 } }));
exactly<Tensor<'int32'>>()(matmul(bytes, bytes, { outDType: 'int32' }));
exactly<Tensor<'float32'>>()(matmulBias(halves, halves, halves, { out: floats }));
exactly<Tensor<'int32'>>()(
  planMatmul(device, { a: bytes, b: { shape: [4], dtype: 'int8' }, outDType: 'int32' }).run({ a: bytes, b: bytes }),
);

exactly<Tensor<'int32'>>()(conv2d(bytes, bytes, { padding: [1, [0, 1]], outDType: 'int32' }));
exactly<Tensor<'float16'>>()(convTranspose1d(halves, halves, { outputPadding: 1 }));
exactly<Tensor<'float32'>>()(convInputGrad(floats, floats, { inputShape: floats.shape }));
exactly<Tensor<'float16'>>()(col2im(im2col(halves, { kernel: 2 }), { size: 4, kernel: 2 }));
exactly<Tensor<'float32'>>()(
  planConv(device, { input: floats, weight: floats }).run({ input: floats, weight: floats }),
);

const scale = device.zeros([4]);
declare const options: MatmulOptions<'int8'>;
exactly<Tensor<'float32'>>()(matmul(bytes, bytes, { scale, activation: 'gelu' }));
exactly<Tensor<'float16'>>()(matmulBias(bytes, bytes, floats, { scale, outDType: 'float16' }));
exactly<Tensor<'float16'>>()(matmul(halves, halves, { scale }));
exactly<Tensor<'int8'>>()(matmul(bytes, bytes, options));
exactly<Tensor<'float32'>>()(conv2d(bytes, bytes, { scale, addend: floats }));
exactly<Tensor<'float32'>>()(planMatmul(device, { a: bytes, b: bytes, scale }).run({ a: bytes, b: bytes, scale }));
exactly<Tensor<'float32'>>()(
  planConv(device, { input: bytes, weight: bytes, scale }).run({ input: bytes, weight: bytes, scale }),
);
exactly<Tensor<'float16'>>()((floats.constant ? conv2d : convTranspose1d)(halves, halves));
export const square = <D extends DType>(a: Tensor<D>): Tensor<D> => matmul(a, a, { alpha: 2 });

{
  using temporary = device.zeros([1]);
  exactly<number>()(temporary.size);
}

// @ts-expect-error the check itself tells types apart
exactly<Tensor>()(floats);
// @ts-expect-error the annotation cannot stand in for the dtype option
export const wishful: Tensor<'int8'> = device.zeros([1]);
// @ts-expect-error there is no such activation
matmul(floats, floats, { activation: 'swish' });
// @ts-expect-error only a transposed convolution has it
conv2d(floats, floats, { outputPadding: 1 });
// @ts-expect-error a gradient has no bias
convInputGrad(floats, floats, { inputShape: [], bias: floats });
// @ts-expect-error nor a scale
convInputGrad(floats, floats, { inputShape: [], scale });
// @ts-expect-error a scale is float32
matmul(halves, halves, { scale: halves });
// @ts-expect-error the kernel is required
im2col(floats, {});
// @ts-expect-error shapes are read-only
floats.shape[0] = 1;

exactly<Tensor<'float16'>>()(maxPool2d(halves, { kernel: 2, dilation: 2 }));
// @ts-expect-error only max pooling has it
avgPool2d(floats, { kernel: 2, dilation: 2 });
