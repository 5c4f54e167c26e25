// Named streets, for where the map has no sharp imagery.

const STEP_DEG = 1e-5;
const NAMES_FROM_PX_PER_M = 0.45;

class Streets {
  constructor(xOf, yOf) {
    let [lon, lat] = [0, 0];
    this.segments = [];
    for (const [name, ...steps] of data.streets) {
      let from = null;
      for (let at = 0; at < steps.length; at += 2) {
        [lon, lat] = [lon + steps[at], lat + steps[at + 1]];
        const to = [xOf(lon * STEP_DEG), yOf(lat * STEP_DEG)];
        if (from) {
          const [x, y] = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
          this.segments.push({ name, x, y, dx: to[0] - x, dy: to[1] - y });
        }
        from = to;
      }
    }
  }

  /** The pen is in metres. */
  draw(pen, view) {
    if (!this.segments.length) return;
    const seen = this.segments.filter(
      ({ x, y, dx, dy }) =>
        Math.abs(x - view.x) < view.reachX + Math.abs(dx) &&
        Math.abs(y - view.y) < view.reachY + Math.abs(dy),
    );
    pen.fillStyle = "#dde3e1d0";
    pen.fillRect(view.x - view.reachX, view.y - view.reachY, 2 * view.reachX, 2 * view.reachY);
    pen.beginPath();
    for (const { x, y, dx, dy } of seen) {
      pen.moveTo(x - dx, y - dy);
      pen.lineTo(x + dx, y + dy);
    }
    Object.assign(pen, { strokeStyle: "#fff", lineCap: "round", lineWidth: Math.max(9, 1 / view.scale) });
    pen.stroke();
    if (view.scale >= NAMES_FROM_PX_PER_M) this.drawNames(pen, view, seen);
  }

  /** Each name once, on its longest stretch, as near the middle of the view as that allows. */
  drawNames(pen, view, seen) {
    const half = ({ dx, dy }) => Math.hypot(dx, dy);
    seen.sort((a, b) => half(a) - half(b));
    Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: "#44525a" });
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    for (const segment of new Map(seen.map((segment) => [segment.name, segment])).values()) {
      const { name, x, y, dx, dy } = segment;
      const room = 1 - pen.measureText(name).width / 2 / view.scale / half(segment);
      if (!(room >= 0)) continue;
      const towards = ((view.x - x) * dx + (view.y - y) * dy) / half(segment) ** 2;
      const along = Math.max(-room / 2, Math.min(room / 2, towards));
      pen.save();
      pen.translate(x + along * dx, y + along * dy);
      pen.rotate(Math.atan(dy / dx));
      pen.scale(1 / view.scale, 1 / view.scale);
      pen.fillText(name, 0, 0);
      pen.restore();
    }
  }
}
