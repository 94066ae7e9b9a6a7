// Finding and making elements. Text only ever becomes a text node, so no name or message can be taken for markup.

export function find<Found extends HTMLElement = HTMLElement>(parent: ParentNode, selector: string): Found {
  const found = parent.querySelector<Found>(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Readonly<Record<string, string>>,
  ...children: readonly (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export interface Choice<Value> {
  readonly value: Value;
  readonly label: string;
  readonly hint?: string;
  readonly checked: boolean;
}

/** Fills a fieldset, and gives a function that says which values are chosen. */
export function offerChoices<Value>(
  fieldset: HTMLElement,
  type: 'checkbox' | 'radio',
  choices: readonly Choice<Value>[],
): () => Value[] {
  const name = `${fieldset.closest('section')?.id} ${fieldset.className}`;
  const inputs = choices.map(({ label, hint, checked }) => {
    const input = element('input', { type, name, ...(checked && { checked: '' }) });
    fieldset.append(element('label', {}, input, label, hint ? element('small', {}, hint) : ''));
    return input;
  });
  return () => choices.filter((_, index) => inputs[index].checked).map(({ value }) => value);
}

/** A URL for `blob`, in place of an earlier one, whose memory is freed. */
export function replaceUrl(earlier: string, blob: Blob): string {
  URL.revokeObjectURL(earlier);
  return URL.createObjectURL(blob);
}
