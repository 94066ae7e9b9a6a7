// The one way through: operands and options, to a cached kernel, to a launch.
import { WarpweftError } from '@warpweft/dtype';

import type { RunArguments } from '../backend/types.js';
import type { Options } from '../options.js';
import type { Runtime, View } from '../runtime/runtime.js';
import { checkApart } from './aliasing.js';
import type { Contract } from './contract.js';
import { snapshot, type PlanCache, type Settings } from './plan-cache.js';
import { prepare, type Prepared } from './prepared.js';

export type Inputs = readonly (View | undefined)[];

export class Operation {
  readonly contract: Contract;
  /** The required inputs, then the optional ones. */
  readonly inputNames: readonly string[];
  /** Every key that a call's options may have. */
  readonly optionKeys: readonly string[];
  /** Which input may be a packed matrix, or -1. */
  readonly packedIndex: number;
  readonly #inPlace: readonly string[];
  readonly #readOptions: (options: Options) => unknown[];
  readonly #settingNames: readonly string[];
  /** Where the scalars stand among the settings. */
  readonly #scalarPlaces: readonly number[];

  constructor(contract: Contract) {
    const { required, optional = [], inPlace = [], argument, options = [], readOptions, scalars = [] } = contract;
    this.contract = contract;
    this.inputNames = [...required, ...optional];
    this.optionKeys = ['out', ...optional, ...options];
    this.packedIndex = required.findIndex((name) => name === contract.packed?.name);
    this.#inPlace = inPlace;
    this.#readOptions = readOptions ?? ((given) => options.map((key) => given[key]));
    this.#settingNames = argument ? [argument, ...options] : options;
    this.#scalarPlaces = scalars.map((name) => this.#settingNames.indexOf(name));
  }

  /** Reads each option once and by its name, so that it counts wherever it is: inherited, or behind a getter. */
  settingsOf(options: Options, argument?: unknown): Settings {
    const values = this.#readOptions(options);
    return this.contract.argument ? [argument, ...values] : values;
  }

  /** Settings, as `describe` takes them. */
  optionsOf(settings: Settings): Options {
    const options: Record<string, unknown> = {};
    this.#settingNames.forEach((name, at) => (options[name] = settings[at]));
    return options;
  }

  /** Runs the operation on live views, and returns `out` or a new view. */
  apply(inputs: Inputs, out: View | undefined, settings: Settings): View {
    const prepared = this.prepare(inputs, out, settings);
    return this.launch(prepared, inputs, out, this.#withScalars(prepared.extra, settings));
  }

  /** From the device's cache, if it is there. */
  prepare(inputs: Inputs, out: View | undefined, settings: Settings): Prepared {
    const { runtime } = inputs[0] as View;
    this.checkPlacement(runtime, inputs, out);
    const plans = this.contract.shortLived ? runtime.shortLivedPlans : runtime.plans;
    return plans.find(this.contract, inputs, out, settings) ?? this.#prepareAnew(plans, inputs, out, settings);
  }

  /** Refuses an operand that is on another device. */
  checkPlacement(runtime: Runtime, inputs: Inputs, out: View | undefined): void {
    for (let index = 0; index < inputs.length; index++) {
      const input = inputs[index];
      if (input && input.runtime !== runtime)
        throw misplaced(this.contract.name, this.inputNames[index], input, runtime);
    }
    if (out && out.runtime !== runtime) throw misplaced(this.contract.name, 'out', out, runtime);
  }

  /** Runs a kernel on operands that are known to fit it. */
  launch({ kernel, description }: Prepared, inputs: Inputs, out: View | undefined, extra: RunArguments<unknown>): View {
    const layout = description.out;
    if (!out) {
      const { runtime } = inputs[0] as View;
      if (layout.size === 0) return runtime.allocate(layout);
      return runtime.create(layout, (result) => kernel.run(inputs, result, extra));
    }
    for (let index = 0; index < inputs.length; index++) {
      const input = inputs[index];
      if (input) checkApart(this.contract.name, this.inputNames[index], input, out, this.#inPlace);
    }
    if (layout.size > 0) kernel.run(inputs, out, extra);
    return out;
  }

  #withScalars(extra: RunArguments<unknown>, settings: Settings): RunArguments<unknown> {
    for (let index = 0; index < this.#scalarPlaces.length; index++) {
      const value = settings[this.#scalarPlaces[index]] as number | undefined;
      if (value !== undefined && value !== extra.scalars[index]) extra = { scalars: extra.scalars.with(index, value) };
    }
    return extra;
  }

  #prepareAnew(plans: PlanCache, inputs: Inputs, out: View | undefined, given: Settings): Prepared {
    const { backend } = (inputs[0] as View).runtime;
    const settings = given.map((value) => snapshot(value));
    const prepared = prepare(backend, this.contract, {
      inputs: inputs.map((input) => input?.layout),
      out: out?.layout,
      options: this.optionsOf(settings),
    });
    plans.add(inputs, out, settings, prepared, this.#scalarPlaces);
    return prepared;
  }
}

export function misplaced(operation: string, name: string, view: View, runtime: Runtime): WarpweftError {
  const [actual, wanted] = [view.runtime.backend.info.backend, runtime.backend.info.backend];
  const problem = `${name} is on another device (${actual}) than the operation (${wanted}); move it with to(device)`;
  return new WarpweftError('DEVICE_MISMATCH', `${operation}: ${problem}`);
}
