// Finds the visitor's devices, and gives each a card that says what it is, or why it is absent.
import { messageOf } from '../../message.js';
import { element, find } from '../dom.js';
import { runTask } from '../tasks.js';
import type { BrowserDeviceInfo, DeviceId } from '../worker/devices.js';

export interface FoundDevice {
  readonly id: DeviceId;
  readonly label: string;
  readonly info: BrowserDeviceInfo;
}

interface AbsentDevice {
  readonly id: DeviceId;
  readonly label: string;
  readonly reason: string;
}

/** A graphics driver that hangs must not hold up the other devices for ever. */
const PATIENCE_SECONDS = 15;
const SOFTWARE_CAVEAT = 'The processor imitates this GPU, so it is slow, and its speed says nothing of a real one.';
const ONE_THREAD_CAVEAT = 'It has one thread, because the server did not mark this page as cross-origin isolated.';
const NO_GPU = 'this browser has no WebGPU, has it switched off, or found no graphics card to run it on';

export function isSoftware({ info }: FoundDevice): boolean {
  return info.backend === 'webgpu' && info.software;
}

async function look(id: DeviceId, label: string): Promise<FoundDevice | AbsentDevice> {
  const signal = AbortSignal.timeout(PATIENCE_SECONDS * 1000);
  try {
    const info = await runTask('probe', id, { signal });
    if (info.backend === 'webgpu') return { id, label, info };
    return { id, label: `${label}, ${info.threads} ${info.threads === 1 ? 'thread' : 'threads'}`, info };
  } catch (error) {
    // The library's message about a missing GPU is advice for programmers.
    const cause = id === 'webgpu' ? NO_GPU : messageOf(error);
    return { id, label, reason: signal.aborted ? `it did not open in ${PATIENCE_SECONDS} seconds` : cause };
  }
}

function factsOf(info: BrowserDeviceInfo): Record<string, string> {
  if (info.backend === 'cpu') {
    return {
      'Runs on': 'your processor',
      Instructions: info.isa === 'relaxed_simd' ? 'relaxed SIMD' : 'SIMD',
    };
  }
  return {
    'Runs on': info.name,
    Vendor: info.vendor,
    'Largest array': `${Math.floor(info.maxTensorBytes / 2 ** 20)} MiB`,
  };
}

function caveatOf(device: FoundDevice): string | undefined {
  if (device.info.backend !== 'cpu') return isSoftware(device) ? SOFTWARE_CAVEAT : undefined;
  return crossOriginIsolated ? device.info.fallbackReason && asSentence(device.info.fallbackReason) : ONE_THREAD_CAVEAT;
}

/** The library's reasons are clauses, and its errors start with the name of a function. */
function asSentence(reason: string): string {
  const clause = reason.replace(/^\w+: /, '');
  return clause.charAt(0).toUpperCase() + clause.slice(1) + (/[.?]$/.test(clause) ? '' : '.');
}

function drawCard(device: FoundDevice | AbsentDevice): HTMLElement {
  const card = element('li', { 'data-device': device.id }, element('h3', {}, device.label));
  if ('info' in device) {
    const facts = Object.entries(factsOf(device.info)).filter(([, value]) => value !== '');
    card.append(
      element('dl', {}, ...facts.flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)])),
    );
  }
  const caveat = 'info' in device ? caveatOf(device) : `Not available. ${asSentence(device.reason)}`;
  if (caveat) card.append(element('p', { class: 'caveat' }, caveat));
  card.classList.toggle('absent', 'reason' in device);
  return card;
}

/** Resolves to those that opened, the most promising first. */
export async function showDevices(section: HTMLElement): Promise<FoundDevice[]> {
  const [gpu, processor] = await Promise.all([look('webgpu', 'WebGPU'), look('wasm', 'WebAssembly')]);
  find(section, '.cards').append(drawCard(gpu), drawCard(processor));
  const hasThreads = 'info' in processor && processor.info.backend === 'cpu' && processor.info.threads > 1;
  const all = [gpu, processor, ...(hasThreads ? [await look('wasm-single', 'WebAssembly')] : [])];
  const found = all.filter((device) => 'info' in device);
  find(section, '.status').textContent = found.length > 0 ? '' : 'Warpweft has no device to run on in this browser.';
  return found.toSorted((a, b) => Number(isSoftware(a)) - Number(isSoftware(b)));
}
