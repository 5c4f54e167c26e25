// Many crops at once, each with its likelier answer. One key accepts them all as they are shown.

import { drawCrop, loadCrop, ringRadiusM } from "./crops.js";
import { count, fill, h, pause, plural } from "./dom.js";
import { buttons, commandButton, listenForKeys, undoCommand } from "./keys.js";
import { WorkQueue } from "./queue.js";
import { markCommands, nextSteps, outlook, traitLabels, VERDICTS } from "./verdicts.js";

const COLUMNS = 8;
const LEAST_WIDTH_M = 24;
// A sheet that came any sooner could take the second press of a doubled key.
const DOUBLE_PRESS_MS = 400;
const POOL = { verdict: "pool", reason: "" };
const SAME_WATER_M = 8;
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -COLUMNS, ArrowDown: COLUMNS };

// A second mark on a pool must not teach training that water is background.
function rejection({ neighbours }) {
  const isTwin = neighbours.some((offset) => Math.hypot(...offset) < SAME_WATER_M);
  return { verdict: "not_pool", reason: isTwin ? "duplicate" : "other" };
}

export async function sheet(root, session) {
  const { api, summary } = session;
  const [grid, top, bottom] = [h(".crops"), h(".bar"), h(".bar")];
  // The crop that the verdict keys act on: the one pointed at, or reached with the arrows.
  let pointed = null;
  let ringsShown = true;
  let calm = null;

  const queue = new WorkQueue({
    api,
    fetchBatch: fetchSheet,
    prepare: (item) => Promise.all([loadCrop(session, item, widthM(item)), calm]),
    show,
    low: 1,
    size: summary.sheet_size,
  });
  const widthM = (item) => Math.min(Math.max(LEAST_WIDTH_M, 3 * ringRadiusM(item)), summary.crop_m);
  const target = () => (queue.onScreen.includes(pointed) ? pointed : null);

  // This sheet's verdicts choose the next, so only its likely crops are fetched ahead.
  async function fetchSheet() {
    await api.settled();
    const batch = await api.lease("next-marks", { sheet: true });
    setTimeout(() => {
      for (const mark of batch.upcoming) loadCrop(session, mark, widthM(mark)).catch(() => {});
    });
    batch.items.sort((a, b) => b.chance - a.chance);
    for (const item of batch.items) {
      item.said = item.chance >= 0.5 ? POOL : rejection(item);
      item.canvas = h("canvas", { width: 256, height: 256 });
      item.caption = h("figcaption");
      const [onclick, onpointermove] = [() => flip([item]), () => point(item)];
      item.element = h("figure", { onclick, onpointermove }, item.canvas, item.caption);
    }
    return batch;
  }

  function say(item, said) {
    item.said = { ...item.said, ...said };
    show();
  }

  function flip(items) {
    const anyPool = items.some((item) => item.said.verdict === "pool");
    for (const item of items) item.said = { ...item.said, ...(anyPool ? rejection(item) : POOL) };
    show();
  }

  function point(item) {
    if (item === pointed) return;
    pointed = item;
    show();
  }

  function step(places) {
    const place = target() ? queue.onScreen.indexOf(pointed) + places : 0;
    point(queue.onScreen[place] ?? pointed);
  }

  function accept() {
    const edits = queue.onScreen.map(({ lon, lat, said }) => ({ place: [lon, lat], ...said }));
    calm = pause(DOUBLE_PRESS_MS);
    queue.answer("judge", { edits });
  }

  function toggleRings() {
    ringsShown = !ringsShown;
    show();
  }

  function sheetCommands() {
    const disabled = !queue.ready;
    const anyPool = queue.onScreen.some((item) => item.said.verdict === "pool");
    const all = anyPool ? "None are pools" : "All are pools";
    return [
      { keys: ["Enter", " "], label: "Accept as shown", tone: "good", run: accept, disabled },
      { keys: ["F"], label: all, run: () => flip(queue.onScreen), disabled },
      undoCommand(queue.history.length, () => queue.undo()),
      { keys: ["H"], label: "Rings", run: toggleRings, chosen: ringsShown },
    ];
  }

  const cropCommands = () =>
    markCommands({
      judge: (said) => say(target(), said),
      correct: (trait) => say(target(), { ...POOL, ...trait }),
      now: { ...target(), ...target()?.said },
      disabled: !target(),
    });

  const arrows = Object.entries(STEPS).map(([key, places]) => ({
    keys: [key],
    run: () => step(places),
    repeats: true,
  }));

  function showCrop(item) {
    const { verdict, reason } = item.said;
    const { label, tone } = VERDICTS.find((v) => v.verdict === verdict && v.reason === reason);
    const traits = traitLabels({ ...item, ...item.said }).join(", ");
    const words = { pool: traits, not_pool: reason === "other" ? "Not a pool" : label };
    item.element.className = item === pointed ? `${tone} pointed` : tone;
    item.caption.textContent = words[verdict] ?? label;
    const look = `${item.ready} ${ringsShown}`;
    if (item.drawn !== look) drawCrop(item.canvas, item, widthM(item), ringsShown);
    item.drawn = look;
    return item.element;
  }

  function show() {
    const { conflicts } = queue.batch;
    const elsewhere =
      conflicts > 0 &&
      h("a", { href: `#${api.area}/gallery` }, `${plural(conflicts, "conflict")} in the Gallery`);
    fill(
      top,
      h("p.tally", {}, `${count(queue.waiting)} to go`),
      h(".outlook", {}, outlook(queue.batch), elsewhere),
      buttons(sheetCommands(), "inline"),
    );
    const hint = h("span.quiet", {}, "Click the wrong ones, or point at one and press:");
    fill(bottom, hint, cropCommands().map(commandButton));
    grid.dataset.shown = queue.ready ? queue.current.key : "";
    const figures = queue.onScreen.map(showCrop);
    if (!queue.current)
      fill(grid, queue.idleNotice("No mark is waiting for you", nextSteps(api.area)));
    // Moving the figures between a press and its release would lose the click.
    else if (
      figures.some((figure, place) => figure !== grid.children[place]) ||
      figures.length !== grid.children.length
    )
      fill(grid, figures);
  }

  await queue.refill();
  listenForKeys(() => [...sheetCommands(), ...cropCommands(), ...arrows], api.signal);
  fill(root, h(".sheet", {}, top, h(".frame", {}, grid), bottom));
}
