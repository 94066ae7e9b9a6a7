// Serves ONNX Runtime to the benchmark: onnxruntime-node, or on WebAssembly onnxruntime-web.
import { readFileSync, writeFileSync } from 'node:fs';

import { byteWidth, type DType, type TypedArray } from '@warpweft/dtype';
import { storageArrayOf } from '@warpweft/dtype/internal';

import { timeBatches } from '../../race/contestant.js';
import { onnxModels, type OnnxModel, type OperandBytes } from '../../race/onnx-graphs.js';
import { sizeOf } from '../../workloads/geometry.js';
import type { Shape } from '../../workloads/workload.js';
import { launch, loadLibrary, versionOf } from './launch.js';
import { serve } from './protocol.js';

// As much of the two libraries as is used. They are not installed when this file is compiled.
type Tensors = Record<string, { readonly data: TypedArray }>;

interface Session {
  run(feeds: Tensors, fetches?: Tensors): Promise<Tensors>;
  release(): Promise<void>;
}

interface OnnxRuntime {
  readonly env: { readonly wasm: { numThreads: number } };
  readonly InferenceSession: { create(model: Uint8Array, options: object): Promise<Session> };
  readonly Tensor: new (type: DType, data: TypedArray, shape: Shape) => Tensors[string];
}

interface OnnxProto {
  readonly onnx: { readonly ModelProto: { encode(model: object): { finish(): Uint8Array } } };
}

type Call = () => Promise<Tensors>;

const isWeb = launch.device === 'wasm';
const library = isWeb ? 'onnxruntime-web' : 'onnxruntime-node';
const ort = loadLibrary(library) as OnnxRuntime;
const { onnx } = loadLibrary('onnx-proto') as OnnxProto;
if (isWeb) ort.env.wasm.numThreads = launch.threads;

const FATAL_ONLY = 4;
const SESSION_OPTIONS = {
  intraOpNumThreads: launch.threads,
  interOpNumThreads: 1,
  graphOptimizationLevel: 'all',
  logSeverityLevel: FATAL_ONLY,
};

const sessions: Session[] = [];
const makers = new Map<string, () => Promise<Call>>();
const calls = new Map<string, Call>();

function tensorOf(dtype: DType, shape: Shape, bytes?: Uint8Array): Tensors[string] {
  const memory = new Uint8Array(sizeOf(shape) * byteWidth(dtype));
  if (bytes) memory.set(bytes);
  return new ort.Tensor(dtype, new (storageArrayOf(dtype))(memory.buffer, 0, sizeOf(shape)), shape);
}

async function open(model: OnnxModel, dtype: DType, operands: OperandBytes, outShape: Shape): Promise<Call> {
  const session = await ort.InferenceSession.create(onnx.ModelProto.encode(model.model).finish(), SESSION_OPTIONS);
  sessions.push(session);
  const feeds = Object.fromEntries(
    model.inputs.map((name) => [name, tensorOf(dtype, operands[name].shape, operands[name].bytes)]),
  );
  // On the web, a result is copied out of WebAssembly's memory anyway, and one that is supplied is also copied in.
  if (isWeb) return () => session.run(feeds);
  const fetches = { out: tensorOf(model.outDType, outShape) };
  return () => session.run(feeds, fetches);
}

function lookUp<Value>(ways: ReadonlyMap<string, Value>, way: string): Value {
  const value = ways.get(way);
  if (value === undefined) throw new Error(`the way ${way} is not set up`);
  return value;
}

await serve({
  describe: () => `${versionOf(library)}, ${library}, threads ${launch.threads}`,
  async load({ workload, files, outShape }) {
    const operands = Object.fromEntries(
      Object.entries(files).map(([name, { path, shape }]) => [name, { shape, bytes: readFileSync(path) }]),
    );
    for (const model of onnxModels(workload, operands)) {
      makers.set(model.name, () => open(model, workload.dtype, operands, outShape));
    }
    return [...makers.keys()];
  },
  async result({ way, path }) {
    const call = await lookUp(makers, way)();
    calls.set(way, call);
    writeFileSync(path, (await call()).out.data);
  },
  time({ way, calls: count, batches }) {
    const call = lookUp(calls, way);
    return timeBatches(batches, async () => {
      for (let index = 0; index < count; index++) await call();
    });
  },
  async unload() {
    for (const session of sessions.splice(0)) await session.release();
    makers.clear();
    calls.clear();
  },
});
