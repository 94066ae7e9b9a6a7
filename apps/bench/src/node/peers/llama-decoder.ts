// A whole model in llama.cpp, with its default settings.
import { launch } from './launch.js';
import { declare, own, threadPool, type Call, type Settings } from './llama-libraries.js';

/** Which words of llama_context_params are n_ctx and flash_attn_type. */
const [CONTEXT, FLASH_ATTENTION] = [0, 13];

const batchOf = declare<Settings>('Settings llama_batch_get_one(int32_t *, int32_t)');
const decode = declare<number>('int32_t llama_decode(void *, Settings)');
const sample = declare<number>('int32_t llama_sampler_sample(void *, void *, int32_t)');
const logitsOf = declare('void *llama_get_logits_ith(void *, int32_t)');
const clear = declare('void llama_memory_clear(void *, bool)');

/** A call takes in the prompt, goes on greedily up to `tokens` new ones, and gives the last logits. */
export function loadDecoder(path: string): (prompt: Int32Array, tokens: number, flashAttention: boolean) => Call {
  const load = declare('void *llama_model_load_from_file(const char *, Settings)');
  const model = own(load(path, declare<Settings>('Settings llama_model_default_params()')()), 'llama_model_free');
  const sampler = own(declare('void *llama_sampler_init_greedy()')(), 'llama_sampler_free');

  return (prompt, tokens, flashAttention) => {
    const settings = declare<Settings>('Settings llama_context_default_params()')();
    settings.words[CONTEXT] = prompt.length + tokens;
    settings.words[FLASH_ATTENTION] = Number(flashAttention);
    const context = own(declare('void *llama_init_from_model(void *, Settings)')(model, settings), 'llama_free');
    declare('void llama_set_n_threads(void *, int32_t, int32_t)')(context, launch.threads, launch.threads);
    declare('void llama_attach_threadpool(void *, void *, void *)')(context, threadPool, threadPool);
    const cache = declare('void *llama_get_memory(void *)')(context);
    // A batch keeps the address of its tokens, so they lie in an ArrayBuffer, which does not move.
    const pass = new Int32Array(new ArrayBuffer(prompt.byteLength));
    const [first, later] = [batchOf(pass, prompt.length), batchOf(pass, 1)];
    return () => {
      clear(cache, false);
      pass.set(prompt);
      for (let step = 0; step < tokens; step++) {
        if (decode(context, step === 0 ? first : later) !== 0) throw new Error('llama_decode failed');
        pass[0] = sample(sampler, context, -1);
      }
      return logitsOf(context, -1);
    };
  };
}
