// What a panel shows of its work: progress, a Stop button, and a line of status or of error.
import { messageOf } from '../../message.js';
import { find } from '../dom.js';

export interface Activity {
  readonly signal: AbortSignal;
  readonly report: (done: number, status: string) => void;
}

const STILL_BUSY = 'The page is still busy. Wait or press Stop, then try again.';

/** On a small screen, the controls fill the window, and what they cause appears below it. */
function reveal(section: HTMLElement): void {
  find(section, '.feedback').scrollIntoView({ block: 'nearest' });
}

export function showError(section: HTMLElement, message: string): void {
  find(section, '.error').textContent = message;
  reveal(section);
}

/** Says so, for as long as it is true. */
export function refusesAsBusy(section: HTMLElement): boolean {
  const isBusy = document.querySelector('.activity:not([hidden])') !== null;
  if (isBusy) showError(section, STILL_BUSY);
  return isBusy;
}

/**
 * Runs `work`, which resolves to the closing status. The controls of every panel are off meanwhile, since two tasks
 * at once would spoil each other's times.
 */
export async function perform(section: HTMLElement, work: (activity: Activity) => Promise<string>): Promise<void> {
  const stopper = new AbortController();
  const stop = find(section, '.activity button');
  const status = find(section, '.status');
  const starter = document.activeElement;
  const setBusy = (busy: boolean): void => {
    find(section, '.activity').hidden = !busy;
    for (const controls of document.querySelectorAll<HTMLFieldSetElement>('.controls')) controls.disabled = busy;
  };
  const report = (done: number, text: string): void => {
    find<HTMLProgressElement>(section, 'progress').value = done;
    if (status.textContent !== text) status.textContent = text; // A screen reader announces every write.
  };

  report(0, 'Starting…');
  setBusy(true);
  showError(section, '');
  stop.onclick = () => stopper.abort();
  stop.focus({ preventScroll: true });
  try {
    report(1, await work({ signal: stopper.signal, report }));
  } catch (error) {
    report(0, stopper.signal.aborted ? 'Stopped.' : '');
    if (!stopper.signal.aborted) showError(section, messageOf(error));
  }
  const hadFocus = document.activeElement === stop;
  setBusy(false);
  for (const error of document.querySelectorAll('.error')) if (error.textContent === STILL_BUSY) error.textContent = '';
  if (hadFocus && starter instanceof HTMLElement) starter.focus({ preventScroll: true });
}
