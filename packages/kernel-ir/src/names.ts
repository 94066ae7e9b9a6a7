// Printers copy names into source text as they are, so nothing but a plain name may enter a kernel.
import { show } from '@warpweft/dtype/internal';

import { illFormed } from './value.js';

export function checkName(name: string): string {
  if (typeof name === 'string' && /^[A-Za-z]\w*$/.test(name)) return name;
  throw illFormed(`${show(name)} cannot be a name; start with a letter, and use letters, digits and _`);
}

export function checkTypeName(name: string): string {
  if (typeof name === 'string' && /^[A-Za-z]\w*(<\w+(, \w+)*>)?$/.test(name)) return name;
  throw illFormed(`${show(name)} cannot be a type; it is a name, which may have <arguments>`);
}
