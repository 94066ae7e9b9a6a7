// Turns steps into code for the accumulator.
import type { RowStep, RowValue } from '@warpweft/tensor/internal';

import type { RowInstruction, RowPhase, RowReduction, RowSlot } from '../../jobs/rows.js';

/** The contract's steps, and the one that `argmax` comes down to. */
export type Step = RowStep | { readonly op: 'locate'; readonly a: RowValue; readonly b: RowValue };

/** What a phase does with a value. `add`, `max` and `min` update the slot element by element. */
export interface Effect {
  readonly op: 'store' | 'add' | 'max' | 'min' | RowReduction;
  readonly value: RowValue;
  readonly slot: RowSlot;
}

/** A slot, or the local that holds a value. */
type Place = RowSlot | RowValue;
type Draft =
  Exclude<RowInstruction, { slot: number }> | { op: Extract<RowInstruction, { slot: number }>['op']; place: Place };

/** `slotOf` gives the values that need no computing, each always in the same slot. */
export function assemble(
  steps: readonly Step[],
  isWalk: boolean,
  effects: readonly Effect[],
  slotOf: (value: RowValue) => RowSlot | undefined,
): RowPhase {
  const code: Draft[] = [];
  const saved = new Set<RowValue>();
  const placeOf = (value: RowValue): Place | undefined => (saved.has(value) ? value : slotOf(value));
  let held: RowValue | undefined;

  function save(value: RowValue): void {
    if (!saved.has(value)) code.push({ op: 'store', place: value });
    saved.add(value);
  }

  function evaluate(value: RowValue): void {
    if (held === value) return;
    const place = placeOf(value);
    if (place === undefined) {
      compute(steps[value]);
      save(value);
    } else {
      code.push({ op: 'load', place });
    }
    held = value;
  }

  function compute(step: Step): void {
    if (!('a' in step) || step.op === 'store' || step.op === 'reduce') throw new Error(`${step.op} needs a slot`);
    if (!('b' in step) || (step.op === 'mul' && step.a === step.b)) {
      evaluate(step.a);
      if (step.op === 'activate') code.push({ op: step.op, activation: step.activation, slope: step.slope });
      else code.push({ op: 'b' in step ? 'square' : step.op });
      return;
    }
    const startsWithB = held === step.b || (placeOf(step.a) !== undefined && placeOf(step.b) === undefined);
    const [first, second] =
      startsWithB && (step.op === 'add' || step.op === 'mul') ? [step.b, step.a] : [step.a, step.b];
    if (placeOf(second) === undefined) evaluate(second);
    evaluate(first);
    code.push({ op: step.op, place: placeOf(second) as Place });
  }

  // An input may be the output, so nothing is stored until everything is computed.
  const stores = effects.filter(({ op }) => op === 'store');
  for (const { op, value, slot } of effects) {
    evaluate(value);
    if (op === 'store' && stores.length > 1) save(value);
    if (op !== 'store') code.push({ op, place: slot });
    if (op === 'add' || op === 'max' || op === 'min') {
      code.push({ op: 'store', place: slot });
      held = undefined;
    }
  }
  for (const { value, slot } of stores.reverse()) {
    evaluate(value);
    code.push({ op: 'store', place: slot });
  }
  return { isWalk, ...numbered(code) };
}

/** Numbers the slots and then the locals, and drops the locals that nothing reads. */
function numbered(drafts: readonly Draft[]): Omit<RowPhase, 'isWalk'> {
  const [slots, locals]: [RowSlot[], RowValue[]] = [[], []];
  for (const draft of drafts) {
    if (!('place' in draft)) continue;
    const { op, place } = draft;
    if (typeof place !== 'number' && !slots.includes(place)) slots.push(place);
    if (typeof place === 'number' && op !== 'store' && !locals.includes(place)) locals.push(place);
  }
  const places: Place[] = [...slots, ...locals];
  const code: RowInstruction[] = [];
  for (const draft of drafts) {
    if (!('place' in draft)) code.push(draft);
    else if (places.includes(draft.place)) code.push({ op: draft.op, slot: places.indexOf(draft.place) });
  }
  return { slots, locals: locals.length, code };
}
