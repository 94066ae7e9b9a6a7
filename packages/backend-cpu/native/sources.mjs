// The files of the native core, each with the flags of its own instruction set and no other.
import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { compilerTakes, isMsvc, target } from '@warpweft/tooling/native';

export const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const avx2 = isMsvc ? ['/arch:AVX2'] : ['-mavx2', '-mfma', '-mf16c'];
// GCC 12 warns about the undefined vector in its own AVX-512 headers.
const quiet = isMsvc || target.os === 'darwin' ? [] : ['-Wno-uninitialized'];
const avx512 = isMsvc ? ['/arch:AVX512'] : [...avx2, '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', ...quiet];
const extension = (flag) => (isMsvc ? [] : [flag]);

const vectorUnits = {
  x64: {
    avx2,
    avx2_quantized: avx2,
    avx_vnni: [...avx2, ...extension('-mavxvnni')],
    avx512,
    avx512_vnni: [...avx512, ...extension('-mavx512vnni')],
    avx512_bf16: [...avx512, ...extension('-mavx512bf16')],
  },
  arm64: {
    neon: [],
    neon_dot: extension('-march=armv8.2-a+dotprod'),
    ...(!isMsvc && { neon_i8mm: ['-march=armv8.2-a+dotprod+i8mm'], neon_bf16: ['-march=armv8.2-a+bf16'] }),
  },
};

/** The units that each group of flags is for. A compiler gets those that it takes. */
const TUNING = [
  // Nothing reads floating-point flags or errno, and saying so lets the compiler vectorise comparisons.
  [/./, '-fno-trapping-math', '-fno-math-errno'],
  // Kernels throw nothing, so they need no tables to unwind by.
  [/./, '-fno-exceptions', '-fno-unwind-tables', '-fno-asynchronous-unwind-tables'],
  // At -O2, GCC unrolls too little to keep sums in registers. Its extra versions of loops only add a fifth to the size.
  [/^(avx|neon)/, '-O3', '-fno-version-loops-for-strides', '-fno-ipa-cp-clone', '--param=vect-epilogues-nomask=0'],
  // x64 has few registers. With a frame pointer and LLVM's scheduler, the product kernels spill their sums.
  [/^avx/, '-fomit-frame-pointer', '-mllvm -enable-misched=false'],
  // On AMD Zen 3, a short loop that straddles one more cache line runs up to a fifth slower beside another thread.
  [/^avx[2_]/, '-falign-loops=64'],
  // GCC would load all of a step's factors at once, and spill sums to make room.
  [/^neon/, '-fno-schedule-insns'],
];

/**
 * In link order. Baseline code comes first, so that where two files have the same inline function of the standard
 * library, the linker keeps the copy that every processor can run.
 */
export function coreSources(arch = target.arch, compiler = undefined) {
  const takes = (flag) => compilerTakes(flag, compiler);
  const units = { casts: [], portable: [], ...vectorUnits[arch] };
  // GCC has it from version 11, and clang from 12.
  if (units.avx_vnni && !isMsvc && !takes('-mavxvnni')) delete units.avx_vnni;
  const defines = ['avx_vnni', 'neon_i8mm'].flatMap((name) =>
    units[name] ? [`-DWARPWEFT_${name.toUpperCase()}`] : [],
  );
  const within = (folder) =>
    readdirSync(path(folder)).flatMap((name) => (name.endsWith('.cpp') ? [`${folder}/${name}`] : []));
  const tuning = TUNING.map(([names, ...flags]) => ({
    names,
    flags: flags.filter(takes).flatMap((flag) => flag.split(' ')),
  }));
  return [
    ...[...within('core'), ...within('jobs')].map((file) => ({ file: path(file), flags: defines })),
    ...Object.entries(units).map(([name, own]) => ({
      file: path(`isa/${name}.cpp`),
      flags: [...tuning.flatMap(({ names, flags }) => (names.test(name) ? flags : [])), ...own],
    })),
  ];
}
