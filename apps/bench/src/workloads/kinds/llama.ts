// A whole decoder in Q4_K_M: the generate example's own code, on a file of seeded weights.
import { generate, llama, type Decoder } from '@warpweft/examples/generate/llama';
import { LLAMA_CPP_LOGITS } from '@warpweft/examples/generate/llama-cpp-logits';
import { promptOf, RUNS, seededLlama } from '@warpweft/examples/generate/seeded';
import { settingsOf } from '@warpweft/examples/generate/settings';
import { loadTensors } from '@warpweft/io';

import { oneType, type Definition, type Kind, type Named, type Tensors } from '../kind.js';

const RUN_NAMES = ['prompt', 'generate'] as const;

/** One of the example's seeded runs. Its result is the first few of the last logits. */
export interface Llama extends Named<'llama'> {
  readonly run: (typeof RUN_NAMES)[number];
}

/** The logits have a size of about 1, and rounding the inputs of all the products to 8 bits moves them by less than this. */
const TOLERANCE = 0.125;

export function decoding(name: string, run: Llama['run']): Llama {
  return { op: 'llama', name, ...oneType({}), run };
}

function define({ run }: Llama): Definition {
  const { model, prompt, tokens } = RUNS[run];
  const { width, hidden, depth, heads, kvHeads, vocabulary } = model;
  const layerWeights = depth * width * (2 * width * (1 + kvHeads / heads) + 3 * hidden);
  const expected = LLAMA_CPP_LOGITS[run];
  return {
    inputs: { input: [prompt] },
    valuesOf: () => Int32Array.from(promptOf(run)),
    out: [1, expected.length],
    flops: 2 * (layerWeights * (prompt + tokens - 1) + vocabulary * width * tokens),
    tokens: run === 'prompt' ? prompt : tokens,

    reference: () => ({ terms: 1, roundoffs: TOLERANCE * 2 ** 24, valueAt: ([, index]) => [expected[index]] }),

    async invoke({ input, out }: Tensors<'float32'>) {
      const { device } = input;
      const ids = [...(await input.read())];
      const file = new Blob([...seededLlama(model)] as Uint8Array<ArrayBuffer>[]);
      const { tensors, metadata } = await loadTensors(device, file, { constant: true });
      const decoder = await llama(device, tensors, { ...settingsOf(metadata), context: prompt + tokens });
      const watched: Decoder = (pass, start) => {
        const logits = decoder(pass, start);
        logits.slice(1, 0, expected.length).copy({ out });
        return logits;
      };
      return {
        async call() {
          const steps = generate(watched, ids, tokens);
          while (!(await steps.next()).done);
        },
        dispose: () => tensors.forEach((tensor) => tensor.dispose()),
      };
    },

    graphs: () => [],
  };
}

export const llamaKind: Kind<Llama> = {
  keys: [],
  parse(_, name, fields) {
    const run = RUN_NAMES.find((known) => known === name.toLowerCase());
    if (!run) throw fields.error(`the run must be one of ${RUN_NAMES.join(', ')}`);
    return decoding(fields.text, run);
  },
  define,
};
