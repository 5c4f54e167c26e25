// Each pool's picture, from sprite sheets. Every flight of imagery has sheets of its own.

import { data, element } from "./data.js";

// Sheets stay as text until they are shown, and only the latest stay decoded.
const MOST_SHEETS = 64;
const sheets = new Map();

export const jpegUrl = (base64) => `data:image/jpeg;base64,${base64}`;

/** The sheet that holds a pool's picture and the picture's box on it, or null. */
export function spriteOf(pool, flight) {
  const { side, across, slots } = data.flights[flight];
  const slot = slots[pool];
  if (slot < 0) return null;
  const id = `sheet-${flight}-${Math.floor(slot / across ** 2)}`;
  const image =
    sheets.get(id) ??
    Object.assign(new Image(), { src: jpegUrl(document.getElementById(id).textContent) });
  sheets.delete(id);
  sheets.set(id, image);
  if (sheets.size > MOST_SHEETS) sheets.delete(sheets.keys().next().value);
  const [column, row] = [slot % across, Math.floor(slot / across) % across];
  return { image, box: [column * side, row * side, side, side] };
}

/** A pool's figure in each of {flight: caption}, cut down to the middle `mostM` metres. */
export function picturesOf(pool, captions, mostM = Infinity) {
  return Object.entries(captions).flatMap(([flight, caption]) => {
    const sprite = spriteOf(pool, flight);
    if (!sprite) return [];
    const { side, pixelM } = data.flights[flight];
    const canvas = element("canvas", "", "picture");
    canvas.width = canvas.height = Math.min(side, 2 * Math.round(mostM / pixelM / 2));
    canvas.style.maxWidth = `${5 * side}px`;
    const corner = (canvas.width - side) / 2;
    const pen = canvas.getContext("2d");
    const draw = () => pen.drawImage(sprite.image, ...sprite.box, corner, corner, side, side);
    if (sprite.image.complete) draw();
    else sprite.image.addEventListener("load", draw);
    const figure = element("figure");
    figure.append(canvas, element("figcaption", caption));
    return [figure];
  });
}
