// A kernel's way through a driver's compiler: in the background if it is asked for in time, and otherwise at its launch.

export interface Compiler<Compiled> {
  compile(): Compiled;
  compileInBackground(): Promise<Compiled>;
  /** Where the garbage collector does not see to it. */
  release?(compiled: Compiled): void;
}

export class Compilation<Compiled> {
  readonly #compiler: Compiler<Compiled>;
  #compiled: Compiled | undefined;
  #underWay: Promise<void> | undefined;
  #isReleased = false;

  constructor(compiler: Compiler<Compiled>) {
    this.#compiler = compiler;
  }

  now(): Compiled {
    return (this.#compiled ??= this.#compiler.compile());
  }

  /** A failure is not kept, since its cause, such as want of memory, may pass. */
  async ready(): Promise<void> {
    if (this.#compiled !== undefined) return;
    await (this.#underWay ??= this.#compileInBackground().finally(() => (this.#underWay = undefined)));
  }

  release(): void {
    if (this.#compiled !== undefined) this.#compiler.release?.(this.#compiled);
    this.#compiled = undefined;
    this.#isReleased = true;
  }

  async #compileInBackground(): Promise<void> {
    const compiled = await this.#compiler.compileInBackground();
    if (this.#compiled === undefined && !this.#isReleased) this.#compiled = compiled;
    else this.#compiler.release?.(compiled);
  }
}
