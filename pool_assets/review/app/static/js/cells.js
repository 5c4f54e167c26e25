// The map view: the whole validation grid, or one cell of it to check.

import { COLOURS, imageryMap } from "./basemap.js";
import { CellEditor, toneOf } from "./cell_editor.js";
import { complain, fill, h, plural, toast } from "./dom.js";
import { commandButton, listenForKeys } from "./keys.js";
import { cellList, cellsFor, describeCell, teamPanel } from "./team.js";
import { CONFLICTS, VERDICTS, modelCall } from "./verdicts.js";

const LEGEND = {
  model: "Model's pool",
  good: "Confirmed",
  bad: "Rejected",
  unsure: "Unsure",
  faint: "Under the threshold",
  overruled: "New since the check",
};
const STATUS_COLOURS = { to_do: COLOURS.water, started: COLOURS.model, checked: COLOURS.good };

export async function cells(root, session) {
  const { api, summary, signal } = session;
  let grid = await api.get("grid");
  if (signal.aborted) return;
  const [canvas, panel] = [h(".map"), h("aside")];
  fill(root, h(".view", {}, canvas, panel));
  const { map, bounds, tiles } = imageryMap(canvas, session);
  const overview = L.layerGroup().addTo(map);
  const editor = new CellEditor(map, session, show);
  const currentCell = () => grid.cells.find((cell) => cell.cell === editor.cell);

  function open(cell) {
    overview.clearLayers();
    return editor.open(cell).catch(complain);
  }

  function nextOpenCell() {
    const waiting = cellsFor(grid, api.reviewer).filter((cell) => cell.status !== "checked");
    const rank = currentCell()?.rank ?? 0;
    return waiting.find((cell) => cell.rank > rank) ?? waiting[0];
  }

  function openNext() {
    const next = nextOpenCell();
    return next ? open(next.cell) : showGrid();
  }

  async function reloadGrid() {
    await api.settled();
    grid = await api.get("grid");
  }

  async function showGrid() {
    await reloadGrid();
    if (signal.aborted) return;
    editor.close();
    overview.clearLayers();
    map.fitBounds(bounds, { animate: false });
    const own = new Set(cellsFor(grid, api.reviewer));
    for (const cell of grid.cells) {
      const colour =
        cell.status === "to_do" && !own.has(cell) ? "#fff" : STATUS_COLOURS[cell.status];
      L.polygon(cell.ring, { color: colour, weight: 1, fillOpacity: colour === "#fff" ? 0 : 0.35 })
        .bindTooltip(() => h("span", {}, describeCell(cell)), { sticky: true })
        .on("click", () => open(cell.cell))
        .addTo(overview);
    }
    show();
  }

  async function check() {
    const cell = currentCell();
    const checked = cell.status !== "checked";
    if (checked && tiles.isLoading()) return toast("The imagery has not loaded yet.");
    const saved = editor.check(checked);
    // Closed at once, so that a second press cannot act on it.
    editor.close();
    show();
    if (!(await saved)) return open(cell.cell);
    cell.status = checked ? "checked" : "started";
    toast(`Cell ${cell.rank} ${checked ? "is checked" : "is open again"}. Z undoes it.`);
    await (checked ? openNext() : open(cell.cell));
    await reloadGrid();
    show();
  }

  async function undo() {
    overview.clearLayers();
    await editor.undo();
    await reloadGrid();
    show();
  }

  const attempt = (work) => () => work()?.catch(complain);

  function markCommands() {
    const mark = editor.selected;
    if (!mark) return [];
    const judge = ({ verdict, reason }) => editor.judge(mark, { verdict, reason });
    const remove = () => judge({ verdict: "delete" });
    return [
      ...VERDICTS.map((choice) => ({ ...choice, run: () => judge(choice) })),
      { keys: ["Del", "Delete", "Backspace"], label: "Delete", tone: "bad", run: remove },
    ];
  }

  function cellCommands() {
    const [done, disabled] = [currentCell()?.status === "checked", !editor.ground];
    const label = done ? "Open this cell again" : "Mark cell checked";
    return [
      { keys: ["C"], label, tone: done ? "plain" : "good", run: attempt(check), disabled },
      { keys: ["S"], label: "Next cell", run: attempt(openNext) },
      { keys: ["G"], label: "Whole grid", run: attempt(showGrid) },
      { keys: ["Z"], label: "Undo", run: attempt(undo), disabled: !editor.history.length },
      { keys: ["H"], label: "Hide marks", run: () => canvas.classList.toggle("bare") },
    ];
  }

  function share(reviewers) {
    api.save("share", { reviewers });
    showGrid().catch(complain);
  }

  function selection(mark) {
    const conflict = CONFLICTS[mark.overruled && !mark.verdict ? "overruled" : mark.reason];
    const by = mark.reviewer ? `, by ${mark.reviewer}` : "";
    return [
      h("h2", {}, LEGEND[toneOf(mark)] + by),
      h("p.quiet", {}, conflict ?? modelCall(mark, summary.threshold)),
      h(".commands.pairs", {}, markCommands().map(commandButton)),
    ];
  }

  function show() {
    const cell = currentCell();
    const list = cellList(grid, api.reviewer, editor.cell, open);
    if (!cell) {
      const key = h("p.quiet", {}, "Blue cells are yours, yellow are started, green are checked.");
      return fill(
        panel,
        h("h1", {}, "Validation grid"),
        key,
        teamPanel(grid, api.reviewer, share),
        list,
      );
    }
    const pools = editor.marks.filter((mark) => mark.inside && mark.is_pool).length;
    const [checkButton, ...others] = cellCommands().map(commandButton);
    fill(
      panel,
      h("h1", {}, describeCell(cell)),
      h("p.tally", {}, plural(pools, "pool")),
      h(
        "p.quiet",
        {},
        "Checking says that every yellow or green ring is a pool, and none is missed.",
      ),
      h(".commands", {}, checkButton, h(".commands.pairs", {}, others)),
      editor.selected ? selection(editor.selected) : instructions(),
      list,
    );
  }

  listenForKeys(() => [...markCommands(), ...cellCommands()], signal);
  await openNext();
}

function instructions() {
  const step = (gesture, effect) => h("li", {}, h("b", {}, gesture), ` ${effect}`);
  const sample = ([tone, label]) => h("span", {}, h(`i.mark.${tone}`, {}, h("")), label);
  return [
    h(
      "ul.steps",
      {},
      step("Double-click", "to add a missed pool"),
      step("Drag", "a mark to move it"),
      step("Right-click", "a mark to delete it"),
      step("Click", "a mark to say what it is"),
    ),
    h(".legend", {}, Object.entries(LEGEND).map(sample)),
  ];
}
