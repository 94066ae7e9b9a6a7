// The directory of a zip archive (PKWARE's APPNOTE.TXT, section 4.3), with the 64-bit sizes of zip64:
//   members | directory | zip64 end record | zip64 locator | end record | comment
import { show } from '@warpweft/dtype/internal';
import { invalidFile, MAX_NAME_BYTES } from '@warpweft/tensor/internal/io';

import { checkLimit, MAX_TENSORS } from '../catalog.js';
import type { Input, Range } from '../input.js';

const MAX_DIRECTORY_BYTES = 2 ** 26;
const MAX_COMMENT_BYTES = 0xffff;
/** A second look at a file that only streams would be a second download, so the first takes in most directories. */
const SEQUENTIAL_TAIL_BYTES = 2 ** 22;

const END = { signature: 0x06054b50, bytes: 22 };
const LOCATOR = { signature: 0x07064b50, bytes: 20 };
const END_64 = { signature: 0x06064b50, bytes: 56 };
const RECORD = { signature: 0x02014b50, bytes: 46 };
const ZIP64_FIELD = 1;
/** In a 32-bit field, says that the value is in the zip64 field. */
const ELSEWHERE = 0xffffffff;

/** Its range runs from its local header to whatever follows it in the archive. */
export interface Member extends Range {
  readonly name: string;
  readonly method: number;
  readonly isStored: boolean;
  readonly isEncrypted: boolean;
  readonly crc: number;
  readonly compressedBytes: number;
  readonly byteLength: number;
}

export function fieldsOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

const uint64 = (fields: DataView, at: number): number => Number(fields.getBigUint64(at, true));

/** The members in the order that they lie in. None overlaps another, so no bytes inflate twice. */
export async function readDirectory(input: Input): Promise<Member[]> {
  const byteLength = await input.measure();
  const tailBytes = input.reader.isSequential ? SEQUENTIAL_TAIL_BYTES : MAX_COMMENT_BYTES + END.bytes;
  const tailStart = Math.max(byteLength - tailBytes, 0);
  const tail = await input.bytes(tailStart, byteLength);
  const bytesAt = async (start: number, length: number): Promise<Uint8Array> =>
    start < tailStart
      ? input.bytes(start, start + length)
      : tail.subarray(start - tailStart, start - tailStart + length);

  let end = tailStart + findEnd(input, fieldsOf(tail));
  const fields = fieldsOf(await bytesAt(end, END.bytes));
  let [count, length, start] = [fields.getUint16(10, true), fields.getUint32(12, true), fields.getUint32(16, true)];
  const locator = end >= LOCATOR.bytes ? fieldsOf(await bytesAt(end - LOCATOR.bytes, LOCATOR.bytes)) : undefined;
  if (locator?.getUint32(0, true) === LOCATOR.signature) {
    const end64 = uint64(locator, 8);
    const wide = end64 + END_64.bytes <= end ? fieldsOf(await bytesAt(end64, END_64.bytes)) : undefined;
    if (wide?.getUint32(0, true) !== END_64.signature)
      throw invalidFile(input, `there is no zip64 record at byte ${end64}`);
    [count, length, start, end] = [uint64(wide, 32), uint64(wide, 40), uint64(wide, 48), end64];
  }
  if (start + length > end || count * RECORD.bytes > length)
    throw invalidFile(input, `a directory of ${count} members in ${length} bytes does not fit at byte ${start}`);
  checkLimit(input, 'the number of members', count, MAX_TENSORS);
  checkLimit(input, 'the length of the directory in bytes', length, MAX_DIRECTORY_BYTES);

  const members = parseRecords(input, await bytesAt(start, length), count).sort((a, b) => a.startByte - b.startByte);
  return members.map((member, index) => {
    const endByte = Math.min(members.at(index + 1)?.startByte ?? start, start);
    if (member.startByte + member.compressedBytes < endByte) return { ...member, endByte };
    throw invalidFile(input, `member ${show(member.name)} overlaps what follows it`);
  });
}

function findEnd(input: Input, tail: DataView): number {
  const last = tail.byteLength - END.bytes;
  for (let at = last; at >= Math.max(last - MAX_COMMENT_BYTES, 0); at--)
    if (tail.getUint32(at, true) === END.signature && at + tail.getUint16(at + 20, true) <= last) return at;
  throw invalidFile(input, 'the file is cut off: it starts as a zip archive, but has no directory at its end');
}

function parseRecords(input: Input, directory: Uint8Array, count: number): Omit<Member, 'endByte'>[] {
  const [fields, decoder] = [fieldsOf(directory), new TextDecoder('utf-8', { ignoreBOM: true })];
  const members: Omit<Member, 'endByte'>[] = [];
  let at = 0;
  while (members.length < count) {
    const damaged = (): Error => invalidFile(input, `record ${members.length} of the archive's directory is damaged`);
    const nameStart = at + RECORD.bytes;
    if (nameStart > directory.length || fields.getUint32(at, true) !== RECORD.signature) throw damaged();
    const [nameBytes, extraBytes, commentBytes] = [28, 30, 32].map((offset) => fields.getUint16(at + offset, true));
    const extraStart = nameStart + nameBytes;
    const next = extraStart + extraBytes + commentBytes;
    if (next > directory.length) throw damaged();
    checkLimit(input, 'the length of a name in bytes', nameBytes, MAX_NAME_BYTES);

    const wide = zip64Values(fieldsOf(directory.subarray(extraStart, extraStart + extraBytes)));
    const [byteLength, compressedBytes, startByte] = [24, 20, 42].map((offset) => {
      const value = fields.getUint32(at + offset, true);
      return value === ELSEWHERE ? (wide.shift() ?? value) : value;
    });
    const method = fields.getUint16(at + 10, true);
    members.push({
      name: decoder.decode(new Uint8Array(directory.subarray(nameStart, extraStart))),
      method,
      isStored: method === 0,
      isEncrypted: (fields.getUint16(at + 8, true) & 1) === 1,
      crc: fields.getUint32(at + 16, true),
      compressedBytes,
      byteLength,
      startByte,
    });
    at = next;
  }
  if (at < directory.length) throw invalidFile(input, `the archive's directory holds more than its ${count} members`);
  return members;
}

/** Extra fields follow each other as a tag, a length and a value. */
function zip64Values(extra: DataView): number[] {
  for (let at = 4; at <= extra.byteLength; at += 4 + extra.getUint16(at - 2, true)) {
    if (extra.getUint16(at - 4, true) !== ZIP64_FIELD) continue;
    const length = Math.min(extra.getUint16(at - 2, true), extra.byteLength - at);
    return [0, 8, 16].filter((offset) => offset + 8 <= length).map((offset) => uint64(extra, at + offset));
  }
  return [];
}
