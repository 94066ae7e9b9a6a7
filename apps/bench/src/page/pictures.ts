// Opens a picture file. An <img> does the decoding, since only it can draw SVG, and a worker has none.

export interface Size {
  readonly width: number;
  readonly height: number;
}

/** Twice these still fit the canvas of a desktop browser. */
export const LIMITS = { side: 8192, megapixels: 16 };

/** How the files start whose formats only some browsers can open. */
const UNCOMMON_FORMATS = Object.entries({
  HEIC: /^.{4}ftyp(hei[cmsx]|hev[cx]|mif1|msf1)/s,
  TIFF: /^(II[*+]\0|MM\0[*+])/,
  'JPEG XL': /^(\xff\n|.{4}JXL )/s,
});

async function whyUnreadable(file: File): Promise<string> {
  const start = new TextDecoder('latin1').decode(await file.slice(0, 12).arrayBuffer());
  const [format] = UNCOMMON_FORMATS.find(([, signature]) => signature.test(start)) ?? [];
  return format
    ? `${file.name} is a ${format} picture, which this browser cannot open. Save it as a JPEG or PNG file first.`
    : `${file.name} is damaged or is not a picture. Try a PNG, JPEG or WebP file.`;
}

export async function openPicture(file: File): Promise<HTMLImageElement> {
  const image = new Image();
  image.src = URL.createObjectURL(file);
  // decode() would refuse a very large picture that loads well.
  const isLoaded = await new Promise((resolve) => {
    image.onload = image.onerror = (event) => resolve((event as Event).type === 'load');
  });
  URL.revokeObjectURL(image.src);
  if (!isLoaded) throw new Error(await whyUnreadable(file));
  return image;
}

/** The largest size of the same proportions that is within the limits. */
export function fitted({ width, height }: Size): Size {
  const byArea = Math.sqrt((LIMITS.megapixels * 1e6) / (width * height));
  const scale = Math.min(1, byArea, LIMITS.side / Math.max(width, height));
  return { width: Math.max(Math.floor(width * scale), 1), height: Math.max(Math.floor(height * scale), 1) };
}

export function canvasOf({ width, height }: Size): OffscreenCanvasRenderingContext2D {
  const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
  if (!context) throw new Error(`This browser cannot make a canvas of ${width}×${height} pixels.`);
  return context;
}

export function pixelsOf(image: HTMLImageElement, { width, height }: Size): ImageData {
  const context = canvasOf({ width, height });
  context.imageSmoothingQuality = 'high';
  context.drawImage(image, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}
