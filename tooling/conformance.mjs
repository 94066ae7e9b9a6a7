// Which conformance cases a test runs, in each of the two tiers.
import assert from 'node:assert/strict';

/** Whether this is the tier that leaves nothing out: `.ci/run --full`. */
export const isFull = Boolean(process.env.WARPWEFT_FULL);

/** As a shell does: `a/{b,c}` gives `a/b` and `a/c`. */
function expand(pattern) {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/.exec(pattern) ?? [];
  return choices === undefined ? [pattern] : choices.split(',').flatMap((choice) => expand(before + choice + after));
}

function matching(cases, pattern) {
  const source = pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '[^/]*');
  const found = cases.filter(({ name }) => new RegExp(`^${source}(/|$)`).test(name));
  if (found.length === 0) throw new Error(`No conformance case matches ${pattern}`);
  return found;
}

/**
 * The cases that match a pattern, or all if none is given, less those that match a pattern that starts with `!`.
 * A pattern is the start of a name, in whole parts. `*` stands for any text within a part, and `{a,b}` for each of a and
 * b. It throws unless every one of those alternatives matches, so that no misspelt or renamed case drops out unseen.
 */
export function only(cases, patterns) {
  const matchingAny = (some) => new Set(some.flatMap(expand).flatMap((pattern) => matching(cases, pattern)));
  const kept = matchingAny(patterns.filter((pattern) => !pattern.startsWith('!')));
  const dropped = matchingAny(patterns.flatMap((pattern) => (pattern.startsWith('!') ? pattern.slice(1) : [])));
  const left = cases.filter((one) => (kept.size === 0 || kept.has(one)) && !dropped.has(one));
  if (left.length === 0) throw new Error(`No conformance case is left by ${patterns.join(' ')}`);
  return left;
}

/** For patterns whose only purpose is to save time. */
export const unlessFull = (patterns) => (isFull ? [] : patterns);

/** By its name, `matmul_int8_tiled_64x64x8_8x8_splitk` is of the families `matmul tiled` and `matmul splitk`, and two more. */
function familiesOf(name) {
  const [operation, ...words] = withoutTiles(name).replace(/\d/g, '').split('_');
  return [operation, ...words.map((word) => `${operation} ${word}`)];
}

const withoutTiles = (name) => name.replace(/_\d+(x\d+)+/g, '');

/**
 * Notes the kernels that the instances of a backend offer and run. While `thins` is set, of kernels that differ only in
 * their tiles they offer one.
 */
function watchKernels(Backend) {
  const watch = { offered: new Set(), ran: new Set(), thins: false };
  const standIns = new Map();
  const { plan } = Backend.prototype;
  Backend.prototype.plan = function (...request) {
    const kernel = plan.apply(this, request);
    const { name, candidates, run } = kernel;
    for (const candidate of candidates) {
      watch.offered.add(candidate);
      const stem = withoutTiles(candidate);
      const alike = candidates.filter((other) => withoutTiles(other) === stem);
      // The tiles take turns, so that each runs in some dtype or operation.
      if (!standIns.has(stem)) standIns.set(stem, alike[standIns.size % alike.length]);
    }
    const isKept = (other) => !watch.thins || other === name || other === standIns.get(withoutTiles(other));
    return Object.defineProperties(kernel, {
      candidates: { get: () => candidates.filter(isKept) },
      run: { value: (...operands) => (watch.ran.add(name), run.apply(kernel, operands)) },
    });
  };
  return watch;
}

/**
 * A GPU backend's cases, to be run in order, where `casesAt(effort)` lists them. The last fails unless a kernel has run
 * of every family that any plan offered, so a new operation or kernel needs no entry anywhere.
 *
 * Both tiers run every case of `'smoke'` effort. The full one adds those that only `'light'` has. These force one tile
 * of each kernel, and so does the whole of the default tier.
 */
export function gpuCases(Backend, casesAt) {
  const watch = watchKernels(Backend);
  const thinning =
    (thins) =>
    ({ name, run }) => ({ name, run: (device) => ((watch.thins = thins), run(device)) });
  const smoke = casesAt('smoke');
  const added = isFull ? casesAt('light').filter(({ name }) => !smoke.some((one) => one.name === name)) : [];
  async function checkFamilies() {
    assert.ok(watch.ran.size > 0, 'no kernel has run');
    const [offered, ran] = [watch.offered, watch.ran].map((names) => new Set([...names].flatMap(familiesOf)));
    const idle = [...offered].filter((family) => !ran.has(family));
    assert.ok(idle.length === 0, `no case ran a kernel of ${idle.join(', ')}`);
  }
  return [
    ...smoke.map(thinning(!isFull)),
    ...added.map(thinning(true)),
    { name: 'every kernel family has run', run: checkFamilies },
  ];
}
