// JSON from an untrusted file.
import { show } from '@warpweft/dtype/internal';

import { isRecord } from '../options.js';
import { beyondLimit, invalidFile, type Source } from './source.js';
import { decodeUtf8, encodeUtf8 } from './utf8.js';

/** Room for about 200,000 tensors. */
const MAX_HEADER_VALUES = 2 ** 21;
/** V8 hashes strings twice this long by their length alone, so that many such keys take quadratic time. */
export const MAX_NAME_BYTES = 2 ** 13;

/** Refuses what JSON.parse is not safe with. A value takes it up to 100 bytes of heap, and a full heap ends the process. */
export function checkJsonLimits(operation: string, json: Uint8Array): void {
  const [quote, backslash, colon, comma, bracket, brace] = encodeUtf8('"\\:,[{');
  let [values, stringBytes] = [0, 0];
  for (let index = 0; index < json.length && values <= MAX_HEADER_VALUES; index++) {
    const byte = json[index];
    if (byte === quote) {
      const start = ++index;
      while (index < json.length && json[index] !== quote) index += json[index] === backslash ? 2 : 1;
      stringBytes = index - start;
    } else if (byte === comma || byte === bracket || byte === brace) {
      values++;
    } else if (byte === colon && stringBytes > MAX_NAME_BYTES) {
      throw beyondLimit(operation, `a name of ${stringBytes} bytes`, MAX_NAME_BYTES);
    }
  }
  if (values > MAX_HEADER_VALUES) throw beyondLimit(operation, 'too many values', MAX_HEADER_VALUES);
}

export function parseJsonObject(source: Source, part: string, json: Uint8Array): Record<string, unknown> {
  checkJsonLimits(source.name, json);
  let fields: unknown;
  try {
    fields = JSON.parse(decodeUtf8(json, { fatal: true }));
  } catch (error) {
    // The runtime's message quotes the file.
    throw invalidFile(source, `${part} is not JSON in UTF-8: ${show((error as Error).message)}`);
  }
  if (isRecord(fields)) return fields;
  throw invalidFile(source, `${part} is ${show(fields)}, not a JSON object`);
}
