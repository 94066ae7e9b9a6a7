// The original and the upscaled picture, one over the other, with a line between them that can be dragged.
import { find, replaceUrl } from '../dom.js';

export class Comparison {
  readonly #figure: HTMLElement;

  constructor(figure: HTMLElement) {
    this.#figure = figure;
    const [view, line] = ['.view', '.line'].map((selector) => find(figure, selector));
    const [slider, actualSize] = ['range', 'checkbox'].map((type) => find<HTMLInputElement>(figure, `[type=${type}]`));

    // The line stays where it is in the view, while the pictures scroll under it.
    const draw = (): void => {
      figure.style.setProperty('--line', `${(view.clientWidth * slider.valueAsNumber) / 100}px`);
      figure.style.setProperty('--scrolled', `${view.scrollLeft}px`);
    };
    slider.oninput = view.onscroll = draw;
    new ResizeObserver(draw).observe(view);

    line.onpointerdown = ({ pointerId }) => line.setPointerCapture(pointerId);
    line.onpointermove = ({ pointerId, clientX }) => {
      if (!line.hasPointerCapture(pointerId)) return;
      slider.valueAsNumber = (100 * (clientX - view.getBoundingClientRect().left)) / view.clientWidth;
      draw();
    };
    actualSize.onchange = () => {
      figure.classList.toggle('actual-size', actualSize.checked);
      view.scrollTo((view.scrollWidth - view.clientWidth) / 2, (view.scrollHeight - view.clientHeight) / 2);
    };
  }

  show(name: string, original: ImageData, png: Blob): void {
    const figure = this.#figure;
    const { width, height } = original;
    figure.style.setProperty('--aspect', `${width / height}`);
    figure.style.setProperty('--width', `${2 * width}px`);
    const before = Object.assign(find<HTMLCanvasElement>(figure, '.before'), { width, height });
    before.getContext('2d')?.putImageData(original, 0, 0);
    const after = find<HTMLImageElement>(figure, '.after');
    after.src = replaceUrl(after.src, png);
    const link = find<HTMLAnchorElement>(figure, '.download');
    link.href = after.src;
    link.download = `${name.replace(/\.\w+$/, '')}-2x.png`;
    link.textContent = `Download ${link.download}`;
    figure.hidden = false;
  }

  hide(): void {
    this.#figure.hidden = true;
  }
}
