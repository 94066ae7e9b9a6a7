// Reads objdump's listing, for x86 or Arm: the calls of a function, and the spills in its loops that multiply.
import { execFileSync } from 'node:child_process';

const MULTIPLIES = /^(\{vex\} )?(vfn?madd|vpmaddwd|vpmul|vpdp|vdpbf16|fmla|mla|[su]mlal|[su]dot|[su]mmla|bfmmla)/;
const BRANCH = /^(?:j[a-z]+|b|b\.[a-z]+|[ct]bn?z)\s(?:.*\s)?([0-9a-f]+) </;
const ENDS_PATH = /^(jmp|b|br|ret)(\s|$)/;
const CALL = /^(call|blr?)\s(?!.*__stack_chk_fail)/;
const VECTOR = /%[xyz]mm\d|\b[qv]\d/;

export interface Routine {
  readonly name: string;
  readonly calls: readonly string[];
  readonly hotLoops: number;
  /** The instructions in those that move a vector to or from the stack. */
  readonly spills: readonly string[];
}

/** Instructions that are entered only at the first. */
interface Block {
  readonly address: string;
  readonly code: string[];
}

function blocksOf(listing: string) {
  const lines = [...listing.matchAll(/^ *([0-9a-f]+):\t(.*)/gm)];
  const targets = new Set(lines.map(([, , text]) => BRANCH.exec(text)?.[1]));
  const blocks: Block[] = [];
  lines.forEach(([, address, text], at) => {
    const before = lines[at - 1]?.[2] ?? 'ret';
    if (targets.has(address) || BRANCH.test(before) || ENDS_PATH.test(before)) blocks.push({ address, code: [] });
    blocks.at(-1)!.code.push(text);
  });
  return blocks;
}

/** For each block that multiplies, the way back to it through the fewest blocks, if there is one. */
function hotLoopsOf(blocks: Block[]) {
  const successors = blocks.map(({ code }, at) => {
    const target = BRANCH.exec(code.at(-1)!)?.[1];
    const next = [blocks.findIndex(({ address }) => address === target), ENDS_PATH.test(code.at(-1)!) ? -1 : at + 1];
    return next.filter((index) => index in blocks);
  });
  return blocks.flatMap(({ code }, start) => {
    if (!code.some((text) => MULTIPLIES.test(text))) return [];
    const paths = new Map([[start, code]]);
    for (const [at, path] of paths) {
      if (successors[at].includes(start)) return [path];
      for (const next of successors[at]) if (!paths.has(next)) paths.set(next, [...path, ...blocks[next].code]);
    }
    return [];
  });
}

/** The functions whose names match, without their namespaces. */
export function routinesOf(objdump: string, file: string, names: RegExp): Routine[] {
  const listing = execFileSync(objdump, ['-dC', '--no-show-raw-insn', file], { encoding: 'utf8', maxBuffer: 2 ** 29 });
  return listing.split('\n\n').flatMap((text) => {
    const name = /^[0-9a-f]+ <(.*)>:/.exec(text)?.[1].replace(/warpweft::|\(anonymous namespace\)::/g, '');
    if (!name || !names.test(name)) return [];
    // A function that aligns its stack for vectors also reaches it through the frame pointer.
    const stack = /mov +%rsp,%rbp/.test(text) ? /\(%r[sb]p/ : /\(%rsp|\[sp\b/;
    const blocks = blocksOf(text);
    const loops = hotLoopsOf(blocks);
    const calls = blocks.flatMap(({ code }) => code.filter((one) => CALL.test(one)));
    const spills = loops.flat().filter((one) => VECTOR.test(one) && stack.test(one));
    return [{ name, calls, hotLoops: loops.length, spills }];
  });
}
