// The map view: the whole validation grid, or one cell of it to check.

import { imageryMap } from "./basemap.js";
import { CellEditor, toneOf } from "./cell_editor.js";
import { heartbeat } from "./connection.js";
import { complain, fill, h, plural, toast } from "./dom.js";
import { buttons, listenForKeys, undoCommand } from "./keys.js";
import { cellList, cellShapes, cellsFor, describeCell, teamPanel } from "./team.js";
import { CONFLICTS, markButtons, markCommands, modelCall } from "./verdicts.js";

const MOST_ASKED = 200;
const LEGEND = {
  model: "Model's pool",
  good: "Confirmed",
  bad: "Rejected",
  unsure: "Unsure",
  faint: "Under the threshold",
  overruled: "New since the check",
};

export async function cells(root, session) {
  const { api, summary } = session;
  let grid = await api.get("grid");
  const [canvas, panel] = [h(".map"), h("aside")];
  fill(root, h(".view", {}, canvas, panel));
  const { map, bounds, imagery } = imageryMap(canvas, session);
  const overview = L.layerGroup().addTo(map);
  const editor = new CellEditor(map, api, { changed: show, saved: remember });
  api.hold(editor);
  let history = [];
  // The latest request to go to a cell or to the grid, until it is met.
  let going = null;
  const currentCell = () => grid.cells.find((cell) => cell.cell === editor.cell);

  function remember(action) {
    const step = { action, cell: editor.cell };
    history.push(step);
    action.saved.then((accepted) => {
      if (!accepted) history = history.filter((other) => other !== step);
    });
  }

  // Opens the first of some cells that nobody else has, or else shows the grid.
  async function go(wanted = [], unchecked = false) {
    const trip = Symbol();
    going = trip;
    show();
    try {
      await api.settled();
      const asked = { cells: wanted.slice(0, MOST_ASKED), unchecked };
      const state = wanted.length ? await api.lease("open-cell", asked) : { holders: [] };
      if (!state.cell) grid = await api.get("grid");
      if (going !== trip) return;
      overview.clearLayers();
      if (state.cell) editor.open(state);
      else showGrid(state.holders);
      heartbeat();
    } finally {
      if (going === trip) going = null;
      show();
    }
  }

  function showGrid(holders) {
    if (holders.length) toast(`That ground is open in the tab of ${holders.join(" and ")}.`);
    editor.close();
    map.fitBounds(bounds, { animate: false });
    for (const shape of cellShapes(grid, api.reviewer, open)) shape.addTo(overview);
  }

  const open = (cell) => go([cell]).catch(complain);

  function openNext(rank = currentCell()?.rank ?? 0) {
    const waiting = cellsFor(grid, api.reviewer).filter((cell) => cell.status !== "checked");
    const inTurn = waiting.toSorted((a, b) => (a.rank <= rank) - (b.rank <= rank));
    return go(
      inTurn.map((cell) => cell.cell),
      true,
    );
  }

  async function reloadGrid() {
    await api.settled();
    grid = await api.get("grid");
    show();
  }

  async function check() {
    const cell = currentCell();
    const checked = cell.status !== "checked";
    if (checked && !imagery.isWhole()) return toast("The imagery has not loaded yet.");
    if (checked && !map.getBounds().intersects(editor.bounds)) {
      map.fitBounds(editor.bounds, { animate: false });
      return toast("This is the cell. Press C again to mark it checked.");
    }
    const { saved } = editor.save("check", {
      cell: cell.cell,
      checked,
      candidates: editor.candidates,
    });
    const trip = Symbol();
    going = trip;
    // Closed at once, so that a second press cannot act on it.
    editor.close();
    const accepted = await saved;
    if (accepted) {
      cell.status = checked ? "checked" : "started";
      toast(`Cell ${cell.rank} ${checked ? "is checked" : "is open again"}. Z undoes it.`);
    }
    if (going === trip) await (accepted && checked ? openNext(cell.rank) : open(cell.cell));
    await reloadGrid();
  }

  async function undo() {
    const { action, cell } = history.pop();
    action.undo();
    if (cell && cell === editor.cell && !going) await editor.reload();
    else await go(cell ? [cell] : []);
    await reloadGrid();
  }

  async function share(reviewers) {
    const action = api.save("share", { reviewers });
    remember(action);
    if (!(await action.saved)) return;
    await go();
    const team = grid.team.filter((member) => member.reviewer && member.checked < member.cells);
    toast(`Shared among ${plural(team.length, "reviewer")}. Z undoes it.`);
  }

  function selectionCommands() {
    const mark = editor.selected;
    if (!mark) return [];
    const judge = (said) => editor.judge(mark, said);
    const remove = () => judge({ verdict: "delete" });
    return [
      ...markCommands({
        judge,
        correct: (trait) => judge({ verdict: "pool", ...trait }),
        now: mark,
      }),
      { keys: ["X", "Delete"], label: "Delete", tone: "bad", run: remove },
    ];
  }

  function cellCommands() {
    const [done, disabled] = [currentCell()?.status === "checked", !editor.cell || Boolean(going)];
    const label = done ? "Open this cell again" : "Mark cell checked";
    return [
      { keys: ["C"], label, tone: done ? "plain" : "good", run: check, disabled },
      { keys: ["S"], label: "Next cell", run: () => openNext() },
      undoCommand(history.length, undo),
      { keys: ["G"], label: "Whole grid", run: () => go() },
      { keys: ["H"], label: "Hide marks", run: () => canvas.classList.toggle("bare") },
    ];
  }

  function selection(mark) {
    const conflict = CONFLICTS[mark.overruled && !mark.verdict ? "overruled" : mark.reason];
    const by = mark.reviewer && !conflict ? `, by ${mark.reviewer}` : "";
    return [
      h("h2", {}, LEGEND[toneOf(mark)] + by),
      h("p.quiet", {}, conflict ?? modelCall(mark, summary.threshold)),
      markButtons(selectionCommands()),
    ];
  }

  const showTeam = teamPanel(api.reviewer, (text) => share(text).catch(complain));

  function show() {
    const [cell, [checking, ...others]] = [currentCell(), cellCommands()];
    const list = cellList(grid, api.reviewer, editor.cell, open);
    const wait = going && "Waiting for the server…";
    if (!cell) {
      const key = "Blue cells are yours, yellow are started, green are checked.";
      const heading = [h("h1", {}, "Validation grid"), h("p.quiet.call", {}, wait || key)];
      return fill(panel, heading, buttons(others.slice(0, 2), "pairs"), showTeam(grid), list);
    }
    const pools = editor.marks.filter((mark) => mark.inside && mark.is_pool).length;
    const meaning = "Checking says that every yellow or green ring is a pool, and none is missed.";
    fill(
      panel,
      h("h1", {}, describeCell(cell)),
      h("p.tally", {}, plural(pools, "pool")),
      h("p.quiet.call", {}, wait || meaning),
      buttons([checking]),
      buttons(others, "pairs"),
      editor.selected ? selection(editor.selected) : instructions(),
      list,
    );
  }

  listenForKeys(() => [...selectionCommands(), ...cellCommands()], api.signal);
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
