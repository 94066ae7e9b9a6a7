// The benchmark's command line.
import { show } from '@warpweft/dtype/internal';

import type { KernelChoice } from '../workloads/kind.js';
import { parseWorkload } from '../workloads/parse.js';
import { suiteOfShapes, suites, type Suite } from '../workloads/suites.js';
import { checkDestination, oneOf, readArguments, wholeNumber, wrongCall } from './arguments.js';
import { DEVICE_NAMES, type DeviceSettings } from './devices.js';
import { PEERS, type Peer } from './peers/peers.js';

const SUITE_NAMES = suites.map(({ name }) => name);
const PEER_IDS = PEERS.map(({ id }) => id);

export const USAGE = `Usage: npm run bench -- [suite or shape]... [options]

Times Warpweft beside its peers. With no suite and no shape, it runs every suite that is for the device.

Suites: ${SUITE_NAMES.join(', ')}

Shapes:
  matmul:512x768x256                          MxKxN, or BATCHxMxKxN; also transposed=a, b or ab
  linear:128x768x3072,dtype=bfloat16          a constant [N, K] weight and a bias; also outDType=, activation=gelu
  quantized:1x4096x4096,weights=q4_K          a weight in any of the ten formats, and no bias
  conv:1x64x56x56,weight=64x64x3x3,padding=1  also stride=, dilation=, groups=; 2x1 is one per axis
  conv:1x8x56x56,weight=8x8x1x1,layout=channels-last  the shape is still written channels-first
  convTranspose:1x64x32x32,weight=64x32x4x4,stride=2
  convInputGrad:8x64x28x28,weight=64x64x3x3   convWeightGrad too takes the forward convolution's shapes
  im2col:8x64x4096,kernel=5                   col2im too takes the image's shape
  permute:512x12x64,axes=1x0x2
  cast:1024x1024,outDType=bfloat16
  add:1x64x56x56,other=64x1x1
  attention:32x1x4096x64,kvHeads=8,causal=true  HEADSxQUERIESxKEYSxWIDTH
  softmax:1536x512                            layerNorm too works along the last axis
  maxPool:1x64x112x112,kernel=3,stride=2,padding=1
  network:ResNet-18                           a case of the networks suite

Options:
  --case TEXT          only the cases with this name, or with it in their name; may be repeated
  --peers LIST         some of ${PEER_IDS.join(',')}, or none (default: all)
  --quick              shorter and fewer rounds, and the limits as last measured
  --device NAME        ${DEVICE_NAMES.join(', ')} (default: cpu)
  --threads N          for every contestant (default: what cpu() takes, but 1 on wasm)
                       wasm on more threads is also timed on one
  --isa NAME           force one of Warpweft's instruction sets
  --accumulation MODE  fast or sequential
  --sku NAME           force a kernel; all times every candidate
  --ways               show every way that each contestant tried
  --json FILE          write the report as JSON; - is standard output
  --svg FILE           write the chart; - is standard output
  --python PATH        run the Python peers in this interpreter
  --no-install         leave a peer absent where it is not installed yet
  --no-limits          do not measure the FMA peak and the memory bandwidth
  --list               list the cases and stop`;

const FLAGS = {
  case: { type: 'string', multiple: true },
  peers: { type: 'string', multiple: true },
  quick: { type: 'boolean' },
  device: { type: 'string' },
  threads: { type: 'string' },
  isa: { type: 'string' },
  accumulation: { type: 'string' },
  sku: { type: 'string' },
  ways: { type: 'boolean' },
  json: { type: 'string' },
  svg: { type: 'string' },
  python: { type: 'string' },
  'no-install': { type: 'boolean' },
  'no-limits': { type: 'boolean' },
  list: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

export interface Options {
  readonly action: 'run' | 'list' | 'help';
  readonly suites: readonly Suite[];
  readonly peers: readonly Peer[];
  readonly device: string;
  readonly deviceSettings: DeviceSettings;
  readonly choice: KernelChoice;
  readonly quick: boolean;
  readonly showWays: boolean;
  readonly mayInstall: boolean;
  readonly findsLimits: boolean;
  readonly python?: string;
  readonly json?: string;
  readonly svg?: string;
}

function selectSuites(words: readonly string[], device: string): readonly Suite[] {
  if (words.length === 0) return suites.filter((suite) => (suite.device ?? device) === device);
  const shapes = words.filter((word) => word.includes(':'));
  const names = words
    .filter((word) => !shapes.includes(word))
    .flatMap((word) => word.split(','))
    .map((word) => oneOf('a suite (or a shape, such as matmul:64x64x64)', word, SUITE_NAMES));
  const named = suites.filter(({ name }) => names.includes(name));
  return shapes.length > 0 ? [...named, suiteOfShapes(shapes.map(parseWorkload))] : named;
}

/** A target is for a whole suite, so what is left of one has none. */
function selectCases(selected: readonly Suite[], patterns: readonly string[] | undefined): readonly Suite[] {
  if (!patterns) return selected;
  const names = selected.flatMap(({ workloads }) => workloads.map(({ name }) => name.toLowerCase()));
  const wanted = patterns.flatMap((typed) => {
    const pattern = typed.toLowerCase();
    const matches = names.includes(pattern) ? [pattern] : names.filter((name) => name.includes(pattern));
    if (matches.length === 0) throw wrongCall(`no case has ${show(typed)} in its name; --list shows them`);
    return matches;
  });
  return selected.flatMap((suite) => {
    const workloads = suite.workloads.filter(({ name }) => wanted.includes(name.toLowerCase()));
    if (workloads.length === suite.workloads.length) return [suite];
    return workloads.length > 0 ? [{ ...suite, targets: {}, workloads }] : [];
  });
}

function selectPeers(lists: readonly string[] | undefined, device: string): readonly Peer[] {
  const available = PEERS.filter(({ devices }) => devices.includes(device));
  const choices = [...available.map(({ id }) => id), 'all', 'none'];
  const ids = (lists ?? ['all']).flatMap((list) => list.split(',')).map((id) => oneOf('--peers', id, choices));
  return available.filter(({ id }) => ids.includes(id) || ids.includes('all'));
}

export function parseOptions(args: string[]): Options {
  const { values, positionals } = readArguments({ args, options: FLAGS, allowPositionals: true });
  const { accumulation, sku, isa, python, json, svg } = values;
  if (json !== undefined && json === svg) throw wrongCall(`--json and --svg both name ${show(json)}`);
  const device = oneOf('--device', values.device ?? 'cpu', DEVICE_NAMES);
  return {
    action: (['help', 'list'] as const).find((flag) => values[flag]) ?? 'run',
    suites: selectCases(selectSuites(positionals, device), values.case),
    peers: selectPeers(values.peers, device),
    device,
    deviceSettings: { threads: wholeNumber('--threads', values.threads) ?? (device === 'wasm' ? 1 : undefined), isa },
    choice: {
      accumulation:
        accumulation === undefined ? undefined : oneOf('--accumulation', accumulation, ['fast', 'sequential'] as const),
      sku,
    },
    quick: values.quick === true,
    showWays: values.ways === true || sku === 'all',
    mayInstall: !values['no-install'] && !process.env.CI,
    findsLimits: !values['no-limits'],
    python,
    json: checkDestination('--json', json),
    svg: checkDestination('--svg', svg),
  };
}
