// A square of imagery round a mark.

import { COLOURS } from "./basemap.js";

// Outside the object, so that the ring hides none of it.
export const ringRadiusM = (mark) => Math.max((mark.size_m ?? 8) * 0.65, 4);

export function loadCrop({ api, summary }, mark, width_m) {
  const { lon, lat } = mark;
  mark.crop = { image: new Image(), width_m };
  return api.picture(mark.crop.image, "crop", { lon, lat, width_m, imagery: summary.imagery });
}

// Draws the middle `widthM` of a mark's crop. White dots are other pools' marks.
export function drawCrop(canvas, mark, widthM, ringed = true) {
  const pen = canvas.getContext("2d");
  pen.reset();
  if (!mark.ready) return canvas;
  const [pixelsPerM, middle] = [canvas.width / widthM, canvas.width / 2];
  const side = mark.crop.width_m * pixelsPerM;
  pen.imageSmoothingQuality = "high";
  pen.drawImage(mark.crop.image, middle - side / 2, middle - side / 2, side, side);
  if (!ringed) return canvas;
  const ring = (east, north, radiusM, colour) => {
    const [x, y] = [middle + east * pixelsPerM, middle - north * pixelsPerM];
    pen.beginPath();
    pen.arc(x, y, radiusM * pixelsPerM, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#0007", lineWidth: 5 }).stroke();
    Object.assign(pen, { strokeStyle: colour, lineWidth: 2.5 }).stroke();
  };
  for (const [east, north] of mark.neighbours) ring(east, north, 0.9, COLOURS.plain);
  ring(0, 0, ringRadiusM(mark), COLOURS.model);
  return canvas;
}
