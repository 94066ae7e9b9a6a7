// A member of a zip archive as a file of its own. Reading it to its end checks its CRC-32.
import { invalidFile } from '@warpweft/tensor/internal/io';

import type { Input } from '../input.js';
import type { Reader } from '../readers/reader.js';
import { StreamReader, type Span } from '../readers/stream.js';
import { crc32 } from './crc32.js';
import { fieldsOf, type Member } from './zip-directory.js';

const LOCAL_HEADER = { signature: 0x04034b50, bytes: 30 };
const DEFLATED = 8;
/** At best, two bits of deflate stand for 258 bytes. */
const MAX_DEFLATE_RATIO = 1032;

/** Chunks start small and double, for a caller that wants only a header. */
const FIRST_CHUNK_BYTES = 2 ** 10;
/** What reading an array's header takes of the archive: the local header, and the first three chunks. */
export const PEEKED_BYTES = 8 * FIRST_CHUNK_BYTES;
const STORED_CHUNK_BYTES = 2 ** 20;
/** The platform may inflate all of a chunk at once, so this is what bounds its memory. */
const DEFLATED_CHUNK_BYTES = 2 ** 15;

const GZIP_HEADER = [0x1f, 0x8b, DEFLATED, 0, 0, 0, 0, 0, 0, 0xff];

/** The next chunk of the member's bytes in the archive, good until the next call, or undefined after the last. */
type NextChunk = Span['next'];

export function openMember(name: string, archive: Input, member: Member): Reader {
  const { method, isStored, compressedBytes, byteLength } = member;
  if (member.isEncrypted) throw invalidFile({ name }, 'it is encrypted');
  if (!isStored && method !== DEFLATED)
    throw invalidFile({ name }, `it is compressed by method ${method}, not by deflate; use numpy.savez_compressed`);
  if (isStored ? byteLength !== compressedBytes : byteLength > MAX_DEFLATE_RATIO * compressedBytes)
    throw invalidFile(
      { name },
      `its ${compressedBytes} bytes in the archive cannot hold the ${byteLength} that it claims`,
    );

  return new StreamReader(name, { byteLength, isSequential: true }, async () => {
    const next = await chunksOf(name, archive, member);
    return { start: 0, end: Infinity, ...(isStored ? checked(name, member, next) : inflated(name, member, next)) };
  });
}

async function chunksOf(name: string, archive: Input, member: Member): Promise<NextChunk> {
  const headerEnd = member.startByte + LOCAL_HEADER.bytes;
  const header = fieldsOf(await archive.bytes(member.startByte, headerEnd));
  let position = headerEnd + header.getUint16(26, true) + header.getUint16(28, true);
  const end = position + member.compressedBytes;
  if (header.getUint32(0, true) !== LOCAL_HEADER.signature || end > member.endByte)
    throw invalidFile({ name }, `its header at byte ${member.startByte} does not match the archive's directory`);

  const maxBytes = member.isStored ? STORED_CHUNK_BYTES : DEFLATED_CHUNK_BYTES;
  let buffer: Uint8Array | undefined;
  return async () => {
    if (position === end) return undefined;
    const length = Math.min(buffer ? 2 * buffer.length : FIRST_CHUNK_BYTES, maxBytes, end - position);
    if (!buffer || buffer.length < length) buffer = new Uint8Array(length);
    return archive.bytes(position, (position += length), buffer);
  };
}

function checked(name: string, member: Member, nextChunk: NextChunk): Pick<Span, 'next'> {
  let crc = 0;
  return {
    async next() {
      const chunk = await nextChunk();
      if (chunk) crc = crc32(chunk, crc);
      else if (crc !== member.crc) throw invalidFile({ name }, 'it is damaged: its CRC-32 does not match');
      return chunk;
    },
  };
}

/** Framed as gzip, which has the same checksum, so that the platform compares it. */
function inflated(name: string, member: Member, nextChunk: NextChunk): Pick<Span, 'next' | 'cancel'> {
  const stream = new DecompressionStream('gzip');
  const [writer, reader] = [stream.writable.getWriter(), (stream.readable as ReadableStream<Uint8Array>).getReader()];
  const trailer = new Uint8Array(Uint32Array.of(member.crc, member.byteLength).buffer);
  const ignore = (): undefined => undefined;
  let fetching: Promise<Uint8Array | undefined> | undefined;
  let isCancelled = false;

  // Each write is awaited, since Node's pipeThrough would queue thousands of chunks.
  async function feed(): Promise<void> {
    await writer.write(Uint8Array.from(GZIP_HEADER));
    for (let chunk; !isCancelled && (chunk = await (fetching = nextChunk()));)
      await writer.write(new Uint8Array(chunk));
    await writer.write(trailer);
    await writer.close();
  }
  feed().catch((error: unknown) => writer.abort(error).catch(ignore));

  return {
    async next() {
      try {
        return (await reader.read()).value;
      } catch (cause) {
        await fetching; // If the archive could not be read, that is the cause.
        const { message } = ((cause as Error).cause ?? cause) as Error;
        throw invalidFile({ name }, `it is damaged, and does not inflate: ${message}`, cause);
      }
    },
    async cancel() {
      isCancelled = true;
      await Promise.allSettled([reader.cancel(), fetching]);
    },
  };
}
