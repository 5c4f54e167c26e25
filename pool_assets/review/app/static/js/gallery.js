// One crop at a time, most doubtful first.

import { count, fill, h, toast } from "./dom.js";
import { commandButton, listenForKeys } from "./keys.js";
import { WorkQueue } from "./queue.js";
import { CONFLICTS, VERDICTS, modelCall } from "./verdicts.js";

const CLOSE_UP_M = 36;
const THUMBNAILS = 6;

export async function gallery(root, { api, summary, signal }) {
  const closeUp = h("canvas.close-up", { width: 720, height: 720 });
  const context = h("canvas.context", { width: 480, height: 480 });
  const [stage, strip, facts, buttons] = [h(".stage"), h(".strip"), h(".facts"), h(".commands")];
  let ringsShown = true;

  const queue = new WorkQueue({
    fetchBatch: () => api.ask("next-marks"),
    keyOf: ({ lon, lat }) => `${lon},${lat}`,
    prepare: loadCrop,
    show,
    low: 15,
    signal,
  });

  function loadCrop(item) {
    const src = api.url("crop", { lon: item.lon, lat: item.lat, imagery: summary.imagery });
    item.image = h("img", { fetchPriority: "low", alt: "", src });
    item.image.decode().then(
      () => {
        item.ready = true;
        if (item === queue.current) show();
      },
      () => signal.aborted || setTimeout(loadCrop, 2000, item),
    );
  }

  function judge({ verdict, reason, tone }) {
    const item = queue.current;
    if (!item?.ready) return toast("The crop has not loaded yet.");
    const edit = { place: [item.lon, item.lat], verdict, reason };
    queue.answer(api.save("edit", { edit, seen_revision: item.revision }), tone);
  }

  function toggleRings() {
    ringsShown = !ringsShown;
    show();
  }

  const commands = () => [
    ...VERDICTS.map((choice) => ({
      ...choice,
      run: () => judge(choice),
      disabled: !queue.current,
    })),
    queue.undoCommand(),
    { keys: ["H"], label: ringsShown ? "Hide rings" : "Show rings", run: toggleRings },
  ];

  function draw(canvas, item, widthM) {
    const pen = canvas.getContext("2d");
    const [pixelsPerM, middle] = [canvas.width / widthM, canvas.width / 2];
    const side = summary.crop_m * pixelsPerM;
    pen.reset();
    if (!item.ready) return;
    pen.imageSmoothingQuality = "high";
    pen.drawImage(item.image, middle - side / 2, middle - side / 2, side, side);
    if (!ringsShown) return;
    const ring = (east, north, radiusM, colour) => {
      pen.beginPath();
      pen.arc(middle + east * pixelsPerM, middle - north * pixelsPerM, radiusM * pixelsPerM, 0, 7);
      Object.assign(pen, { strokeStyle: "#0007", lineWidth: 6 }).stroke();
      Object.assign(pen, { strokeStyle: colour, lineWidth: 3 }).stroke();
    };
    for (const [east, north] of item.neighbours) ring(east, north, 0.9, "#fff");
    ring(0, 0, ringRadiusM(item), "#ffd43b");
  }

  function show() {
    const item = queue.current;
    const [pool, ...rest] = commands().map(commandButton);
    fill(buttons, pool, h("h2", {}, "Not a pool"), rest.slice(0, 5), h("hr"), rest.slice(5));
    fill(
      facts,
      h("h1", {}, "Is this a pool?"),
      h("p.tally", {}, `${count(queue.waiting)} to go · ${count(queue.history.length)} judged now`),
      item && h("p.quiet.call", {}, modelCall(item, summary.threshold)),
    );
    fill(
      strip,
      h(
        ".past",
        {},
        queue.history
          .slice(-THUMBNAILS)
          .reverse()
          .map((d) => thumbnail(d.item, d.outcome)),
      ),
      h(
        ".next",
        {},
        queue.items.slice(1, THUMBNAILS + 1).map((next) => thumbnail(next, "plain")),
      ),
    );
    stage.dataset.shown = item?.ready ? queue.keyOf(item) : "";
    if (!item) return fill(stage, queue.idleNotice("Every mark has a verdict", finished(api.area)));
    draw(closeUp, item, Math.min(Math.max(CLOSE_UP_M, 4 * ringRadiusM(item)), summary.crop_m));
    draw(context, item, summary.crop_m);
    const legend = `${summary.crop_m} m across. White dots are other pools' marks.`;
    const conflict = item.why && h("p.conflict", {}, CONFLICTS[item.why]);
    fill(stage, closeUp, h(".beside", {}, context, h("p.quiet", {}, legend), conflict));
  }

  await queue.refill();
  listenForKeys(commands, signal);
  fill(root, h(".view", {}, h(".gallery", {}, stage, strip), h("aside", {}, facts, buttons)));
}

// Outside the object, so that the ring hides none of it.
const ringRadiusM = (item) => Math.max((item.size_m ?? 8) * 0.65, 4);

const thumbnail = (item, tone) => h(`.thumbnail.${tone}`, {}, item.image);

const finished = (area) => [
  h("p", {}, "Look for missed pools on the map, or deliver with these verdicts:"),
  h("pre", {}, `pool-assets run ${area}`),
];
