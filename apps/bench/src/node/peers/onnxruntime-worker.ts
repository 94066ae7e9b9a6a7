// Serves ONNX Runtime to the benchmark: onnxruntime-node, or on WebAssembly onnxruntime-web.
import { readFileSync, writeFileSync } from 'node:fs';

import type { DType, TypedArray } from '@warpweft/dtype';
import { storageArrayOf } from '@warpweft/dtype/internal';

import { timeBatches } from '../../race/contestant.js';
import { sizeOf, type Shape } from '../../workloads/geometry.js';
import { onnxModels, restore, type OnnxModel, type Port } from './onnx-models.js';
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

interface Call {
  readonly run: () => Promise<Tensors>;
  readonly out: Port;
}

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

function tensorOf({ dtype, shape }: Port, bytes?: Uint8Array): Tensors[string] {
  const data = new (storageArrayOf(dtype))(sizeOf(shape));
  if (bytes) new Uint8Array(data.buffer).set(bytes);
  return new ort.Tensor(dtype, data, shape);
}

async function open({ model, inputs, out }: OnnxModel): Promise<Call> {
  const session = await ort.InferenceSession.create(onnx.ModelProto.encode(model).finish(), SESSION_OPTIONS);
  sessions.push(session);
  const feeds = Object.fromEntries(inputs.map((input) => [input.name, tensorOf(input, input.bytes)]));
  // On the web, a result is copied out of WebAssembly's memory anyway, and one that is supplied is also copied in.
  if (isWeb) return { out, run: () => session.run(feeds) };
  const fetches = { out: tensorOf(out) };
  return { out, run: () => session.run(feeds, fetches) };
}

function lookUp<Value>(ways: ReadonlyMap<string, Value>, way: string): Value {
  const value = ways.get(way);
  if (value === undefined) throw new Error(`the way ${way} is not set up`);
  return value;
}

await serve({
  describe: () => `${versionOf(library)}, ${library}, threads ${launch.threads}`,
  async load({ workload, files }) {
    const operands = Object.fromEntries(
      Object.entries(files).map(([name, { path, ...file }]) => [name, { ...file, bytes: readFileSync(path) }]),
    );
    for (const model of onnxModels(workload, operands)) makers.set(model.name, () => open(model));
    return [...makers.keys()];
  },
  async result({ way, path }) {
    const call = await lookUp(makers, way)();
    calls.set(way, call);
    const { buffer, byteOffset, byteLength } = (await call.run()).out.data;
    writeFileSync(path, restore(new Uint8Array(buffer, byteOffset, byteLength), call.out));
  },
  time({ way, calls: count, batches }) {
    const { run } = lookUp(calls, way);
    return timeBatches(batches, async () => {
      for (let index = 0; index < count; index++) await run();
    });
  },
  async unload() {
    for (const session of sessions.splice(0)) await session.release();
    makers.clear();
    calls.clear();
  },
});
