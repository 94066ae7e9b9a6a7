// Tells formats apart by their first bytes, to say what a wrong file is.
import { invalidFile, type Source } from './source.js';

export const NPY_MAGIC = '\x93NUMPY';

const SIGNATURE_BYTES = 32;
const SAFETENSORS_START = /^.{4}\0{4}\s*\{/s;

const signatures: readonly (readonly [RegExp, string])[] = [
  [/^$/, 'it is empty'],
  [/^\x93NUMPY/, 'it is a .npy file'],
  [SAFETENSORS_START, 'it looks like a .safetensors file'],
  [/^PK\p{Cc}{2}/u, 'it is a zip archive, as from numpy.savez, which loadTensors reads, or from torch.save'],
  [/^\x80\p{Cc}/u, 'it looks like a Python pickle, which is never run; use numpy.save or safetensors'],
  [/^\p{Cc}\x8b/u, 'it is compressed with gzip; unpack it first'],
  [/^GGUF/, 'it is a GGUF file, which loadTensors reads'],
  [/^version https:\/\/git-lfs/, 'it is a Git LFS pointer; fetch the file with git lfs pull'],
  [/^\s*<(!doctype|html)/i, 'it is a web page'],
  [/^[\s -~]+$/, 'it is text'],
];

/** The file's first bytes, as Latin-1. */
export function signatureOf(source: Source): string {
  return String.fromCharCode(...source.read(0, Math.min(SIGNATURE_BYTES, source.byteLength)));
}

export function isNpy(source: Source): boolean {
  return signatureOf(source).startsWith(NPY_MAGIC);
}

export function isSafetensors(source: Source): boolean {
  return SAFETENSORS_START.test(signatureOf(source));
}

/** The error for a file that is not in `format`. It gives `symptom` unless the file is of a kind that we know. */
export function wrongFormat(source: Source, format: string, symptom: string): Error {
  const signature = signatureOf(source);
  const known = signatures.find(([pattern]) => pattern.test(signature));
  return invalidFile(source, `not a ${format} file: ${known?.[1] ?? symptom}`);
}
