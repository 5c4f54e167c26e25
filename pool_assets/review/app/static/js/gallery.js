// One crop at a time, the most worth a look first.

import { drawCrop, loadCrop, ringRadiusM } from "./crops.js";
import { count, fill, h } from "./dom.js";
import { buttons, listenForKeys, undoCommand } from "./keys.js";
import { WorkQueue } from "./queue.js";
import {
  CONFLICTS,
  markButtons,
  markCommands,
  modelCall,
  nextSteps,
  outlook,
  TONES,
} from "./verdicts.js";

const CLOSE_UP_M = 36;
const THUMBNAIL_M = 28;
const THUMBNAILS = 6;

export async function gallery(root, session) {
  const { api, summary } = session;
  const closeUp = h("canvas.close-up", { width: 720, height: 720 });
  const context = h("canvas.context", { width: 480, height: 480 });
  const [stage, strip, panel] = [h(".stage"), h(".strip"), h("aside")];
  let ringsShown = true;

  const queue = new WorkQueue({
    api,
    fetchBatch: () => api.lease("next-marks"),
    prepare: (item) => loadCrop(session, item, summary.crop_m).then(() => setTimeout(showStrip)),
    show,
    low: 15,
  });

  function judge(said) {
    const item = queue.current;
    item.tone = TONES[said.verdict];
    queue.answer("edit", { edit: { place: [item.lon, item.lat], ...item.corrected, ...said } });
  }

  // A correction waits for the verdict, so that both a type and a condition can be given.
  function correct(trait) {
    queue.current.corrected = { ...queue.current.corrected, ...trait };
    show();
  }

  function toggleRings() {
    ringsShown = !ringsShown;
    show();
  }

  function verdictCommands() {
    const now = { ...queue.current, ...queue.current?.corrected };
    return markCommands({ judge, correct, now, disabled: !queue.ready });
  }

  const viewCommands = () => [
    undoCommand(queue.history.length, () => queue.undo()),
    { keys: ["H"], label: ringsShown ? "Hide rings" : "Show rings", run: toggleRings },
  ];

  function showStrip() {
    const past = queue.history.slice(-THUMBNAILS).map(({ items: [item] }) => item);
    const next = queue.items.slice(1, THUMBNAILS + 1);
    fill(
      strip,
      h(
        ".past",
        {},
        past.reverse().map((item) => thumbnail(item, item.tone)),
      ),
      h(
        ".next",
        {},
        next.map((item) => thumbnail(item, "plain")),
      ),
    );
  }

  function show() {
    const item = queue.current;
    const call = item?.corrected
      ? "Press P to save the correction."
      : item && modelCall(item, summary.threshold);
    fill(
      panel,
      h("h1", {}, "Is this a pool?"),
      h("p.tally", {}, `${count(queue.waiting)} to go · ${count(queue.history.length)} judged now`),
      h("p.quiet.call", {}, call),
      markButtons(verdictCommands()),
      h("hr"),
      buttons(viewCommands(), "pairs"),
      outlook(queue.batch),
    );
    showStrip();
    stage.dataset.shown = queue.ready ? item.key : "";
    if (!item)
      return fill(stage, queue.idleNotice("No mark is waiting for you", nextSteps(api.area)));
    const closeUpM = Math.min(Math.max(CLOSE_UP_M, 4 * ringRadiusM(item)), summary.crop_m);
    drawCrop(closeUp, item, closeUpM, ringsShown);
    drawCrop(context, item, summary.crop_m, ringsShown);
    const legend = `${summary.crop_m} m across. White dots are other pools' marks.`;
    const conflict = item.why && h("p.conflict", {}, CONFLICTS[item.why]);
    fill(stage, closeUp, h(".beside", {}, context, h("p.quiet", {}, legend), conflict));
  }

  await queue.refill();
  listenForKeys(() => [...verdictCommands(), ...viewCommands()], api.signal);
  fill(root, h(".view", {}, h(".gallery", {}, stage, strip), panel));
}

const thumbnail = (item, tone) =>
  drawCrop(h(`canvas.thumbnail.${tone}`, { width: 96, height: 96 }), item, THUMBNAIL_M, false);
