// The peers: what each needs, how it is started, and which of our devices it is measured against.
import { join } from 'node:path';

import { WarpweftError } from '@warpweft/dtype';

import { messageOf } from '../../message.js';
import type { Contestant } from '../../race/contestant.js';
import type { Setting } from '../../report/report.js';
import { PACKAGE_DIRECTORY, toolsDirectory } from '../paths.js';
import type { Exchange } from './exchange.js';
import { install, isInstalled, type Packages } from './install.js';
import { llamaCppBuild } from './llama-build.js';
import type { Command } from './peer-process.js';
import { startRemote } from './remote.js';

export interface Peer {
  /** Its name on the command line, and that of its directory. */
  readonly id: string;
  readonly name: string;
  readonly devices: readonly string[];
  readonly packages: Packages;
  /** The module of python/, or the script beside this file, that holds its ways. */
  readonly worker: string;
}

export const PEERS: readonly Peer[] = [
  {
    id: 'onnxruntime',
    name: 'ONNX Runtime',
    devices: ['cpu'],
    packages: { registry: 'npm', names: ['onnxruntime-node@1', 'onnx-proto@8'] },
    worker: 'onnxruntime-worker.js',
  },
  {
    id: 'pytorch',
    name: 'PyTorch',
    devices: ['cpu'],
    packages: { registry: 'conda-forge', names: ['pytorch-cpu>=2.13', 'numpy'] },
    worker: 'pytorch_ways',
  },
  {
    id: 'numpy',
    name: 'NumPy',
    devices: ['cpu'],
    packages: { registry: 'conda-forge', names: ['numpy', 'libblas=*=*openblas', 'threadpoolctl'] },
    worker: 'numpy_ways',
  },
  {
    id: 'llama.cpp',
    name: 'llama.cpp',
    devices: ['cpu'],
    packages: { registry: 'npm', names: [`${llamaCppBuild.name}@${llamaCppBuild.version}`, 'koffi@3'] },
    worker: 'llama-worker.js',
  },
  {
    id: 'pytorch-cuda',
    name: 'PyTorch',
    devices: ['cuda'],
    packages: { registry: 'conda-forge', names: ['pytorch-gpu', 'numpy'] },
    worker: 'pytorch_cuda_ways',
  },
  {
    id: 'onnxruntime-web',
    name: 'ONNX Runtime',
    devices: ['wasm'],
    packages: { registry: 'npm', names: ['onnxruntime-web@1', 'onnx-proto@8'] },
    worker: 'onnxruntime-worker.js',
  },
  {
    id: 'tfjs',
    name: 'TensorFlow.js',
    devices: ['webgpu', 'wasm'],
    packages: {
      registry: 'npm',
      names: ['@tensorflow/tfjs-core@4', '@tensorflow/tfjs-backend-webgpu@4', '@tensorflow/tfjs-backend-wasm@4'],
    },
    worker: 'tfjs-worker.js',
  },
  {
    id: 'jax',
    name: 'jax-js',
    devices: ['webgpu', 'wasm'],
    packages: { registry: 'npm', names: ['@jax-js/jax@0.1'] },
    worker: 'jax-worker.js',
  },
];

export interface PeerSettings {
  readonly device: string;
  readonly threads: number;
  /** Runs the Python peers in place of an environment of their own. */
  readonly python?: string;
  readonly mayInstall: boolean;
  readonly announce: (message: string) => void;
}

function environmentFor(threads: number): NodeJS.ProcessEnv {
  return {
    ...process.env,
    OMP_NUM_THREADS: `${threads}`,
    MKL_NUM_THREADS: `${threads}`,
    OPENBLAS_NUM_THREADS: `${threads}`,
    // These two would tie OpenBLAS to another processor's kernels.
    OPENBLAS_CORETYPE: undefined,
    OPENBLAS_L2_SIZE: undefined,
    // A way that has to allocate its result reuses freed memory, in huge pages, and takes no page faults.
    GLIBC_TUNABLES: 'glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x40000000:glibc.malloc.hugetlb=1',
    PYTHONDONTWRITEBYTECODE: '1',
  };
}

function ensureInstalled({ id, packages }: Peer, { mayInstall, announce }: PeerSettings): string {
  const directory = join(toolsDirectory(), id);
  if (isInstalled(directory, packages)) return directory;
  if (!mayInstall) throw new WarpweftError('BACKEND_UNAVAILABLE', 'not installed, and --no-install or CI is set');
  install(directory, packages, announce);
  return directory;
}

function commandFor(peer: Peer, settings: PeerSettings): Command {
  const env = environmentFor(settings.threads);
  const threads = `${settings.threads}`;
  if (peer.packages.registry === 'npm') {
    const script = join(PACKAGE_DIRECTORY, 'dist', 'node', 'peers', peer.worker);
    return {
      program: process.execPath,
      args: [script, ensureInstalled(peer, settings), threads, settings.device],
      env,
    };
  }
  const interpreter = process.platform === 'win32' ? 'python.exe' : join('bin', 'python');
  const program = settings.python ?? join(ensureInstalled(peer, settings), interpreter);
  return { program, args: [join(PACKAGE_DIRECTORY, 'python', 'worker.py'), peer.worker, threads], env };
}

/** Starts the peers side by side. One that cannot be installed or started is absent. */
export async function startPeers(
  peers: readonly Peer[],
  settings: PeerSettings,
  exchange: Exchange,
): Promise<{ started: Contestant[]; absent: Setting['absent'] }> {
  const attempts = await Promise.allSettled(
    peers.map(async (peer) => startRemote(peer.name, commandFor(peer, settings), exchange)),
  );
  return {
    started: attempts.filter((attempt) => attempt.status === 'fulfilled').map(({ value }) => value),
    absent: attempts.flatMap((attempt, index) =>
      attempt.status === 'rejected' ? [{ name: peers[index].name, reason: messageOf(attempt.reason) }] : [],
    ),
  };
}
