// The CRC-32 of zip, eight bytes at a step (Kounavis and Berry's slicing-by-8).
const POLYNOMIAL = 0xedb88320;

let tables: Int32Array | undefined;

/** Entry 256 n + b is the remainder of byte b, followed by n zero bytes. */
function makeTables(): Int32Array {
  const made = new Int32Array(8 * 256);
  for (let index = 0; index < made.length; index++) {
    let remainder = index < 256 ? index : made[index - 256];
    for (let bit = 0; bit < 8; bit++) remainder = (remainder >>> 1) ^ (remainder & 1 ? POLYNOMIAL : 0);
    made[index] = remainder;
  }
  return made;
}

/** `before` is the checksum of all that precedes `bytes`. */
export function crc32(bytes: Uint8Array, before: number): number {
  const table = (tables ??= makeTables());
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let crc = ~before;
  let at = 0;
  for (const last = bytes.length - 8; at <= last; at += 8) {
    const low = crc ^ words.getInt32(at, true);
    const high = words.getInt32(at + 4, true);
    crc = table[0x700 + (low & 255)] ^ table[0x600 + ((low >>> 8) & 255)];
    crc ^= table[0x500 + ((low >>> 16) & 255)] ^ table[0x400 + (low >>> 24)];
    crc ^= table[0x300 + (high & 255)] ^ table[0x200 + ((high >>> 8) & 255)];
    crc ^= table[0x100 + ((high >>> 16) & 255)] ^ table[high >>> 24];
  }
  for (; at < bytes.length; at++) crc = (crc >>> 8) ^ table[(crc ^ bytes[at]) & 255];
  return ~crc >>> 0;
}
