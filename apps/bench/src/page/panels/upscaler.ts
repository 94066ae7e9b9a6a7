// Upscales a picture that is dropped or chosen, and shows it beside the original.
import sampleUrl from '#model/assets/fixture.png?url';

import { formatPercent, formatSeconds } from '../../report/units.js';
import { find, offerChoices } from '../dom.js';
import { download } from '../download.js';
import { fitted, LIMITS, openPicture, pixelsOf, type Size } from '../pictures.js';
import { runTask } from '../tasks.js';
import { perform, refusesAsBusy, type Activity } from './activity.js';
import { Comparison } from './comparison.js';
import type { FoundDevice } from './devices.js';

/** The first tiles also compile the kernels, and would make the rest seem slow. */
const SECONDS_BEFORE_ESTIMATE = 2;

const formatSize = ({ width, height }: Size): string => `${width}×${height}`;

function formatProgress(done: number, seconds: number): string {
  const left = (seconds * (1 - done)) / done;
  const time = left > 90 ? `${Math.round(left / 60)} minutes` : `${Math.max(5 * Math.ceil(left / 5), 5)} seconds`;
  return `${formatPercent(done)}${seconds > SECONDS_BEFORE_ESTIMATE ? `, about ${time} left` : ''}`;
}

async function downloadSample(): Promise<File> {
  const response = await download(sampleUrl, 'the sample');
  return new File([await response.blob()], 'sample.png');
}

async function enlarge(
  name: string,
  picture: ImageData,
  device: FoundDevice,
  comparison: Comparison,
  { signal, report }: Activity,
): Promise<string> {
  const onUpdate = ({ done, seconds }: { done: number; seconds: number }): void =>
    report(done, `Upscaling ${name}: ${formatProgress(done, seconds)}`);
  onUpdate({ done: 0, seconds: 0 });
  const enlarged = await runTask('enlarge', { picture, device: device.id }, { signal, onUpdate });
  comparison.show(name, picture, enlarged.png);
  return `Upscaled ${name} to ${formatSize(enlarged)} in ${formatSeconds(enlarged.seconds)} on ${device.label}.`;
}

/** A drop counts anywhere, since the browser would otherwise leave the page to show a file that missed the zone. */
function acceptDrops(section: HTMLElement, onFiles: (files: readonly File[]) => void): void {
  const hasFiles = ({ dataTransfer }: DragEvent): boolean => dataTransfer?.types.includes('Files') === true;
  document.ondragover = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    section.classList.add('dragging');
  };
  document.ondragleave = () => section.classList.remove('dragging');
  document.ondrop = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    section.classList.remove('dragging');
    if (!refusesAsBusy(section)) onFiles([...(event.dataTransfer?.files ?? [])]);
  };
}

export function setUpUpscaler(section: HTMLElement, devices: readonly FoundDevice[]): void {
  const comparison = new Comparison(find(section, 'figure'));
  const shrink = find(section, '.shrink');
  const chosenDevices = offerChoices(
    find(section, '.devices'),
    'radio',
    devices.map((device, index) => ({ value: device, label: device.label, checked: index === 0 })),
  );
  const start = (files: readonly (File | Promise<File>)[], mayShrink = false): void =>
    void perform(section, async (activity) => {
      comparison.hide();
      shrink.hidden = true;
      if (files.length !== 1) throw new Error('Drop one picture at a time.');
      const file = await files[0];
      const image = await openPicture(file);
      const size = fitted(image);
      if (mayShrink || formatSize(size) === formatSize(image))
        return enlarge(file.name, pixelsOf(image, size), chosenDevices()[0], comparison, activity);

      shrink.textContent = `Shrink it to ${formatSize(size)} and upscale that`;
      shrink.onclick = () => refusesAsBusy(section) || start([file], true);
      shrink.hidden = false;
      const limits = `${LIMITS.megapixels} megapixels, and ${LIMITS.side} pixels a side`;
      throw new Error(`${file.name} has ${formatSize(image)} pixels. The limit is ${limits}.`);
    });

  const picker = find<HTMLInputElement>(section, '[type=file]');
  picker.onchange = () => {
    if (picker.files?.length) start([...picker.files]);
    picker.value = ''; // The same file may be chosen again, for another device.
  };
  find(section, '.choose').onclick = () => picker.click();
  find(section, '.sample').onclick = () => start([downloadSample()]);
  acceptDrops(section, start);
}
