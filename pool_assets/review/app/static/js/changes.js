// One change at a time, the unclear ones first, with both flights side by side.

import { drawCrop, loadCrop } from "./crops.js";
import { count, fill, h, percent } from "./dom.js";
import { buttons, listenForKeys, undoCommand } from "./keys.js";
import { WorkQueue } from "./queue.js";

export const ANSWERS = [
  { keys: ["B"], label: "Built", tone: "good", answer: "built" },
  { keys: ["S"], label: "A pool in both", tone: "good", answer: "unchanged" },
  { keys: ["R"], label: "Removed", tone: "bad", answer: "removed" },
  { keys: ["N"], label: "A pool in neither", tone: "bad", answer: "not_pool" },
  { keys: ["U"], label: "Unsure", tone: "unsure", answer: "unsure" },
];

export async function changes(root, session) {
  const { api } = session;
  const [stage, panel] = [h(".stage.flights"), h("aside")];
  let widthM;

  const queue = new WorkQueue({ api, fetchBatch, prepare, show, low: 4 });

  async function fetchBatch() {
    const batch = await api.lease("next-changes");
    widthM = batch.width_m;
    return batch;
  }

  function prepare(item) {
    const { result, row } = item;
    item.neighbours = [];
    item.before = { image: new Image(), width_m: widthM };
    return Promise.all([
      loadCrop(session, item, widthM),
      item.has_before && api.picture(item.before.image, "picture-before", { result, row }),
    ]);
  }

  const commands = () => [
    ...ANSWERS.map(({ answer, ...command }) => ({
      ...command,
      run: () => {
        const { lon, lat } = queue.current;
        queue.answer("judge-change", { place: [lon, lat], answer });
      },
      disabled: !queue.ready,
    })),
    undoCommand(queue.history.length, () => queue.undo()),
  ];

  function figure(caption, mark) {
    const canvas = drawCrop(h("canvas", { width: 640, height: 640 }), mark, widthM);
    return h("figure", {}, canvas, h("figcaption", {}, caption));
  }

  function show() {
    const item = queue.current;
    const chance = item && percent(item.change_confidence);
    fill(
      panel,
      h("h1", {}, "What changed here?"),
      h("p.tally", {}, `${count(queue.waiting)} to go · ${count(queue.history.length)} judged now`),
      h("p.quiet.call", {}, item && `The model says ${item.pool_change}: ${chance} for a change.`),
      buttons(commands(), "pairs"),
    );
    stage.dataset.shown = queue.ready ? item.key : "";
    if (!item) {
      const next = h("pre", {}, `pool-assets run ${api.area}`);
      return fill(stage, queue.idleNotice("No change is waiting for you", next));
    }
    const before = { ...item, crop: item.before, ready: item.ready && item.has_before };
    fill(
      stage,
      figure(item.has_before ? "Before" : "Before: the earlier imagery is gone", before),
      figure("After", item),
    );
  }

  await queue.refill();
  listenForKeys(commands, api.signal);
  fill(root, h(".view", {}, h(".gallery", {}, stage), panel));
}
