// Serves llama.cpp to the benchmark: ggml's product for one layer, and the whole decoder.
import { readFileSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import { decode } from '@warpweft/dtype';
import { RUNS, seededLlama } from '@warpweft/examples/generate/seeded';

import { timeBatches } from '../../race/contestant.js';
import { sizeOf } from '../../workloads/geometry.js';
import type { Llama } from '../../workloads/kinds/llama.js';
import { matrixOf, type Quantized } from '../../workloads/kinds/quantized.js';
import { launch, versionOf } from './launch.js';
import { llamaCppBuild } from './llama-build.js';
import { loadDecoder } from './llama-decoder.js';
import { cpuDevice, declare, declareOfCpu, koffi, own, releaseAll, threadPool } from './llama-libraries.js';
import type { Call, Pointer } from './llama-libraries.js';
import { serve } from './protocol.js';

type Ways = [name: string, make: () => Call][];

const FLOAT32 = 0;
const GRAPH_BYTES = 2 ** 20;

const makers = new Map<string, () => Call>();
const calls = new Map<string, Call>();
let outLength = 0;

koffi.struct('ggml_init_params', { mem_size: 'size_t', mem_buffer: 'void *', no_alloc: 'bool' });
const newContext = (): Pointer =>
  own(
    declare('void *ggml_init(ggml_init_params)')({ mem_size: GRAPH_BYTES, mem_buffer: null, no_alloc: true }),
    'ggml_free',
  );
const newMatrix = declare('void *ggml_new_tensor_2d(void *, int, int64_t, int64_t)');
const upload = declare('void ggml_backend_tensor_set(void *, const void *, size_t, size_t)');
const allocate = (context: Pointer, bufferType: Pointer): Pointer =>
  own(
    declare('void *ggml_backend_alloc_ctx_tensors_from_buft(void *, void *)')(context, bufferType),
    'ggml_backend_buffer_free',
  );

const backend = declare('void *ggml_backend_dev_init(void *, const char *)')(cpuDevice, null);
declareOfCpu('void ggml_backend_set_n_threads(void *, int)')(backend, launch.threads);
declareOfCpu('void ggml_backend_cpu_set_threadpool(void *, void *)')(backend, threadPool);

/** The plain kind of buffer, and those that repack a weight, which llama.cpp takes wherever they have a kernel. */
const bufferTypes = [declare('void *ggml_backend_dev_buffer_type(void *)')(cpuDevice)];
const extras = declareOfCpu('void *ggml_backend_dev_get_extra_bufts(void *)')(cpuDevice);
for (let type; (type = koffi.decode(extras + 8n * BigInt(bufferTypes.length - 1), 'void *'));)
  bufferTypes.push(type as Pointer);

function productWays(workload: Quantized, input: Uint8Array): Ways {
  const { m, k, n, weights } = workload;
  const nameOfType = declare<string>('const char *ggml_type_name(int)');
  let type = 0;
  while (nameOfType(type) !== weights) type++;

  const make = (bufferType: Pointer): Call => {
    const [weightContext, context] = [newContext(), newContext()];
    const [weight, x] = [newMatrix(weightContext, type, k, n), newMatrix(context, FLOAT32, k, m)];
    const out = declare('void *ggml_mul_mat(void *, void *, void *)')(context, weight, x);
    allocate(weightContext, bufferType);
    allocate(context, bufferTypes[0]);
    if (!declare<boolean>('bool ggml_backend_supports_op(void *, void *)')(backend, out))
      throw new Error(`it has no kernel for ${weights} on this processor`);
    const blocks = matrixOf(workload);
    upload(weight, blocks, 0, blocks.length);
    upload(x, input, 0, input.length);
    const graph = declare('void *ggml_new_graph(void *)')(context);
    declare('void ggml_build_forward_expand(void *, void *)')(graph, out);
    const compute = declare('int ggml_backend_graph_compute(void *, void *)');
    const result = declare('void *ggml_get_data(void *)')(out);
    return () => (compute(backend, graph), result);
  };
  const nameOf = declare<string>('const char *ggml_backend_buft_name(void *)');
  return bufferTypes.map((bufferType) => [`ggml_mul_mat, ${nameOf(bufferType)}`, () => make(bufferType)]);
}

async function decoderWays({ run }: Llama, input: Uint8Array, folder: string): Promise<Ways> {
  const { model, tokens } = RUNS[run];
  const path = join(folder, 'model.gguf');
  await writeFile(path, seededLlama(model));
  const [start, prompt] = [loadDecoder(path), decode(input, 'int32')];
  return [true, false].map((flag) => [
    `${flag ? 'with' : 'without'} flash attention`,
    () => start(prompt, tokens, flag),
  ]);
}

await serve({
  describe: () => `as built for node-llama-cpp ${versionOf(llamaCppBuild.name)}, threads ${launch.threads}`,
  async load({ workload, files, outShape }) {
    if (workload.op !== 'quantized' && workload.op !== 'llama') return [];
    const { path } = files.input;
    const input = readFileSync(path);
    const ways =
      workload.op === 'llama' ? await decoderWays(workload, input, dirname(path)) : productWays(workload, input);
    for (const [name, make] of ways) makers.set(name, make);
    outLength = sizeOf(outShape);
    return [...makers.keys()];
  },
  async result({ way, path }) {
    const call = (makers.get(way) as () => Call)();
    calls.set(way, call);
    writeFileSync(path, koffi.decode(call(), 'float', outLength) as Float32Array);
  },
  time({ way, calls: count, batches }) {
    const call = calls.get(way) as Call;
    return timeBatches(batches, async () => {
      for (let index = 0; index < count; index++) call();
    });
  },
  async unload() {
    releaseAll();
    makers.clear();
    calls.clear();
  },
});
