// A canvas map in metres east and south of the area's centre.

const METRES_PER_DEGREE = 111_320;
const MOST_PX_PER_M = 6;
const PICTURES_FROM_PX_PER_M = 1.4;
const LABELS_FROM_PX_PER_M = 2.5;
const MOST_ENLARGEMENT = 4;
const PICK_PX = 14;

class PoolMap {
  constructor(canvas, onPick) {
    const [west, south, east, north] = data.bounds;
    const shrink = Math.cos((((south + north) / 2) * Math.PI) / 180);
    this.xOf = (lon) => (lon - (west + east) / 2) * METRES_PER_DEGREE * shrink;
    this.yOf = (lat) => ((south + north) / 2 - lat) * METRES_PER_DEGREE;
    this.extent = [2 * this.xOf(east), 2 * this.yOf(south)];
    this.xs = Float64Array.from(pools.lon, this.xOf);
    this.ys = Float64Array.from(pools.lat, this.yOf);
    this.paths = [data.notCovered, data.addressGaps, data.boundary].map((rings) => this.path(rings));
    this.overviews = data.overviews.map(({ bounds, jpeg: text }) => ({ bounds, image: jpeg(text) }));
    this.streets = new Streets(this.xOf, this.yOf);
    const style = getComputedStyle(canvas);
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    Object.assign(this, { canvas, onPick, shown: everyPool, visible: [], chosen: null });

    this.showAll();
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  path(rings) {
    const path = new Path2D();
    for (const ring of rings) {
      for (let at = 0; at < ring.length; at += 2) {
        path[at ? "lineTo" : "moveTo"](this.xOf(ring[at]), this.yOf(ring[at + 1]));
      }
      path.closePath();
    }
    return path;
  }

  scaleToFit(width, height) {
    return 0.94 * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height);
  }

  /** Centre on a place, at a scale in pixels a metre, without ever losing the area from view. */
  look(x, y, scale = this.scale) {
    const [width, height] = this.extent;
    this.scale = this.limited(scale);
    this.x = Math.max(-width / 2, Math.min(width / 2, x));
    this.y = Math.max(-height / 2, Math.min(height / 2, y));
    this.redraw();
  }

  limited(scale) {
    return Math.min(MOST_PX_PER_M, Math.max(this.scaleToFit(...this.extent) / 2, scale));
  }

  showAll() {
    this.look(0, 0, this.scaleToFit(...this.extent));
  }

  /** Draw only these pools. With `frame`, move to them. */
  show(shown, frame) {
    this.shown = shown;
    if (!frame || !shown.length) return this.redraw();
    const [[left, right], [top, bottom]] = [this.xs, this.ys].map((values) =>
      [Math.min, Math.max].map((end) => shown.map((pool) => values[pool]).reduce((a, b) => end(a, b))),
    );
    const scale = this.scaleToFit(right - left + 250, bottom - top + 250);
    this.look((left + right) / 2, (top + bottom) / 2, scale);
  }

  choose(pool, approach) {
    this.chosen = pool;
    if (approach) this.look(this.xs[pool], this.ys[pool], Math.max(this.scale, LABELS_FROM_PX_PER_M));
    else this.redraw();
  }

  /** Zoom, keeping the ground still at an offset in pixels from the centre. */
  zoom(factor, [right, down] = [0, 0]) {
    const scale = this.limited(this.scale * factor);
    const shift = 1 / this.scale - 1 / scale;
    this.look(this.x + right * shift, this.y + down * shift, scale);
  }

  pan(right, down) {
    this.look(this.x - right / this.scale, this.y - down / this.scale);
  }

  listen() {
    const { canvas } = this;
    const offset = (event) => [
      event.offsetX - canvas.clientWidth / 2,
      event.offsetY - canvas.clientHeight / 2,
    ];
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const fingers = new Map();
    let draggedPx = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      fingers.set(event.pointerId, offset(event));
      draggedPx = 0;
    };
    canvas.onpointermove = (event) => {
      const [before, now] = [fingers.get(event.pointerId), offset(event)];
      if (!before) return;
      const other = [...fingers.values()].find((finger) => finger !== before);
      if (other) this.zoom(apart(now, other) / apart(before, other) || 1, other);
      else this.pan(now[0] - before[0], now[1] - before[1]);
      draggedPx += apart(now, before);
      fingers.set(event.pointerId, now);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => fingers.delete(event.pointerId);
    canvas.onclick = (event) => draggedPx < 5 && this.onPick(this.poolAt(offset(event)));
    canvas.ondblclick = (event) => this.zoom(2, offset(event));
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(2 ** (-event.deltaY / (event.deltaMode ? 8 : 250)), offset(event));
    };
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };
      const factor = { "+": 2, "=": 2, "-": 0.5 };
      if (event.key in step) this.pan(...step[event.key]);
      else if (event.key in factor && !event.ctrlKey && !event.metaKey) this.zoom(factor[event.key]);
      else return;
      event.preventDefault();
    };
  }

  /** A pool's offset in pixels from the centre. */
  place(pool) {
    return [(this.xs[pool] - this.x) * this.scale, (this.ys[pool] - this.y) * this.scale];
  }

  poolAt([right, down]) {
    let [nearest, leastPx] = [null, PICK_PX];
    for (const pool of this.visible) {
      const [x, y] = this.place(pool);
      const distancePx = Math.hypot(x - right, y - down);
      if (distancePx < leastPx) [nearest, leastPx] = [pool, distancePx];
    }
    return nearest;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw() {
    const { canvas, scale } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(width / 2, height / 2);
    [this.reachX, this.reachY] = [width, height].map((side) => side / 2 / scale + 20);
    this.visible = this.shown.filter(
      (pool) =>
        Math.abs(this.xs[pool] - this.x) < this.reachX && Math.abs(this.ys[pool] - this.y) < this.reachY,
    );

    pen.save();
    pen.scale(scale, scale);
    pen.translate(-this.x, -this.y);
    pen.save();
    pen.clip(this.paths.at(-1));
    this.drawImagery(pen);
    pen.restore();
    this.drawGround(pen);
    pen.restore();
    this.drawPools(pen);
    if (scale >= LABELS_FROM_PX_PER_M) this.drawLabels(pen);
    this.drawScaleBar();
  }

  drawImagery(pen) {
    const paint = (image, ...boxes) => {
      if (image.complete) pen.drawImage(image, ...boxes);
      else image.onload = () => this.redraw();
    };
    for (const { bounds: [west, south, east, north], image } of this.overviews) {
      const [left, top] = [this.xOf(west), this.yOf(north)];
      paint(image, left, top, this.xOf(east) - left, this.yOf(south) - top);
    }
    // Streets take over as the overview blurs.
    const sharpness = this.overviews.map(
      ({ bounds, image }) => image.height / (this.yOf(bounds[1]) - this.yOf(bounds[3])),
    );
    if (this.scale > MOST_ENLARGEMENT * Math.max(0, ...sharpness)) this.streets.draw(pen, this);
    if (this.scale < PICTURES_FROM_PX_PER_M) return;
    // Close up, each pool's own picture lies sharp on the coarser overview.
    const sideM = data.pictures.side * data.pictures.pixelM;
    for (const pool of this.visible) {
      const sprite = spriteOf(pool);
      const corner = [this.xs[pool] - sideM / 2, this.ys[pool] - sideM / 2];
      if (sprite) paint(sprite.image, ...sprite.box, ...corner, sideM, sideM);
    }
  }

  drawGround(pen) {
    const [notCovered, gaps, boundary] = this.paths;
    pen.lineWidth = 1.5 / this.scale;
    for (const [path, name, opacity] of [[notCovered, "not-covered", 0.6], [gaps, "gap", 0.25]]) {
      pen.fillStyle = pen.strokeStyle = this.colour(name);
      pen.globalAlpha = opacity;
      pen.fill(path);
      pen.globalAlpha = 1;
      pen.stroke(path);
    }
    pen.strokeStyle = this.colour("deep");
    pen.stroke(boundary);
  }

  drawPools(pen) {
    const crowded = this.visible.length > 2500;
    const close = this.scale >= PICTURES_FROM_PX_PER_M;
    const ring = (pool, radius) => {
      pen.beginPath();
      pen.arc(...this.place(pool), radius, 0, 2 * Math.PI);
    };
    for (const name of ["homes", "needs_review", "shared"]) {
      pen.fillStyle = this.colour(name);
      pen.strokeStyle = close ? pen.fillStyle : "#fff";
      pen.lineWidth = close ? 2.5 : 1;
      // Where thousands of marks overlap, one for each spot is enough.
      const spots = new Set();
      for (const pool of this.visible) {
        if (pools.destination[pool] !== name) continue;
        if (crowded) {
          const [x, y] = this.place(pool).map((px) => Math.round(px / 2) * 2);
          if (spots.size < spots.add(x * 16384 + y).size) pen.fillRect(x - 1, y - 1, 2, 2);
          continue;
        }
        ring(pool, close ? 7 * this.scale : 3.5);
        if (!close) pen.fill();
        pen.stroke();
      }
    }
    if (this.chosen === null) return;
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3, shadowColor: "#000", shadowBlur: 4 });
    ring(this.chosen, close ? 7 * this.scale + 4 : 9);
    pen.stroke();
    pen.shadowBlur = 0;
  }

  drawLabels(pen) {
    Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", lineJoin: "round" });
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000b", lineWidth: 3 });
    for (const pool of this.visible) {
      const [x, y] = this.place(pool);
      const text = pool === this.chosen ? streetLine(pool) : pools.number[pool];
      pen.strokeText(text, x, y - 7 * this.scale - 9);
      pen.fillText(text, x, y - 7 * this.scale - 9);
    }
  }

  drawScaleBar() {
    const power = 10 ** Math.floor(Math.log10(130 / this.scale));
    const metres = power * [5, 2, 1].find((step) => step * power * this.scale <= 130.001);
    $("#scale").style.width = `${metres * this.scale}px`;
    $("#scale").textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  }
}
