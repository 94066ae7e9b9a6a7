// The names that are visible in one `{ … }` block: variables, labels and tables of labels.
import type { Statement, Variable } from '@warpweft/ptx-opt';
import { Scope } from '@warpweft/ptx-opt/internal';

import type { Target } from './program.js';

export class Names {
  readonly variables: Scope;
  readonly labels = new Map<string, Target>();
  /** Each as its text, until a branch uses it. */
  private readonly tables = new Map<string, string | Target[]>();
  private readonly parent: Names | undefined;

  /** Labels are visible from the start of their block, variables only once they are declared. */
  constructor(outer: Names | Scope, body: readonly Statement[]) {
    this.parent = outer instanceof Names ? outer : undefined;
    this.variables = new Scope(outer instanceof Names ? outer.variables : outer);
    for (const statement of body) {
      if (statement.kind === 'label') this.labels.set(statement.name, { pc: 0 });
      if (statement.kind === 'directive' && statement.name === 'branchtargets' && statement.label) {
        this.tables.set(statement.label, statement.text);
      }
    }
  }

  findVariable(name: string): Variable | undefined {
    return this.variables.find(name);
  }

  findLabel(name: string): Target | undefined {
    return this.labels.get(name) ?? this.parent?.findLabel(name);
  }

  /** `resolve` gives the target of each of the table's labels. */
  findTable(name: string, resolve: (label: string) => Target): Target[] | undefined {
    const table = this.tables.get(name);
    if (typeof table !== 'string') return table ?? this.parent?.findTable(name, resolve);
    const targets = Array.from(labelsIn(table), (label) => resolve(label));
    this.tables.set(name, targets);
    return targets;
  }
}

/** In a list of labels, `L<3>` stands for L0, L1 and L2. */
function* labelsIn(list: string): Iterable<string> {
  for (const [, name, count] of list.matchAll(/([\w$%]+)\s*(?:<\s*(\d+)\s*>)?/g)) {
    if (!count) yield name;
    for (let index = 0; index < Number(count); index++) yield `${name}${index}`;
  }
}
