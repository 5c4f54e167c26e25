// Picks the reviewer, the area and the view. The address holds the last two: #area/view/subject.

import { AreaApi } from "./api.js";
import { audit } from "./audit.js";
import { cells } from "./cells.js";
import { changes } from "./changes.js";
import { heartbeat, keepInTouch, request, signIn } from "./connection.js";
import { decisions } from "./decisions.js";
import { advice, fill, h, notice } from "./dom.js";
import { gallery } from "./gallery.js";
import { links } from "./links.js";
import { sheet } from "./sheet.js";

const VIEWS = new Map([
  ["Sheet", sheet],
  ["Gallery", gallery],
  ["Map", cells],
  ["Changes", changes],
  ["Links", links],
  ["Audit", audit],
  ["Decisions", decisions],
]);
const $ = (selector) => document.querySelector(selector);
// Each tab keeps its own name, so that two people can share a browser.
let reviewer = sessionStorage.reviewer ?? localStorage.reviewer;
let leaving = new AbortController();

function askName() {
  $("#name").value = reviewer ?? "";
  $("#welcome").showModal();
}

function takeName() {
  // The server spells names the same way.
  const name = $("#name").value.replaceAll(",", " ").trim().replace(/\s+/g, " ").toLowerCase();
  if (!name) return;
  reviewer = localStorage.reviewer = name;
  $("#welcome").close();
  route();
}

function showHeader(areas, area, view) {
  const tab = (name) =>
    h("a", { href: `#${area}/${name.toLowerCase()}`, ariaCurrent: name === view }, name);
  fill($("#tabs"), [...VIEWS.keys()].map(tab));
  fill(
    $("#area"),
    areas.map((name) => h("option", { selected: name === area }, name)),
  );
  $("#area").hidden = false;
  $("#area").onchange = ({ target }) => {
    target.blur();
    location.hash = `${target.value}/${view.toLowerCase()}`;
  };
}

async function show(root, signal) {
  const { areas, reviewers } = await request("api/overview", { signal });
  if (!areas.length) {
    const steps = "pool-assets area add NAME --imagery FILE --addresses FILE\npool-assets run NAME";
    return fill(root, notice("Nothing to review yet", advice(`There are no areas. Run: ${steps}`)));
  }
  const [named, wanted, subject] = location.hash.slice(1).split("/");
  const area = areas.includes(named) ? named : areas[0];
  const view = [...VIEWS.keys()].find((name) => name.toLowerCase() === wanted) ?? "Gallery";
  showHeader(areas, area, view);
  fill(
    $("#team"),
    reviewers.map((name) => h("option", { value: name })),
  );
  if (!reviewer) return askName();
  $("#who").textContent = sessionStorage.reviewer = reviewer;
  signIn(reviewer);
  const api = new AreaApi(area, reviewer, signal);
  // The heartbeat frees what the last view held.
  const [summary] = await Promise.all([api.get("summary"), api.settled(), heartbeat()]);
  signal.throwIfAborted();
  $("#source").textContent = `Marks: ${summary.label}`;
  await VIEWS.get(view)(root, { api, summary, subject, reload: route });
}

function route() {
  leaving.abort();
  leaving = new AbortController();
  // Each view gets its own element, so that a slow one cannot draw over the next.
  const root = h(".page", {}, h("p.loading", {}, "Loading…"));
  fill($("main"), root);
  // A tab that kept the focus would take the next Enter.
  document.activeElement.blur();
  show(root, leaving.signal).catch((error) =>
    fill(root, notice("Not ready", advice(error.message))),
  );
}

$("#who").onclick = askName;
$("#start").onclick = takeName;
$("#name").onkeyup = (event) => {
  if (event.key === "Enter") takeName();
};
$("#welcome").onclose = () => reviewer || askName();
addEventListener("hashchange", route);
route();
keepInTouch();
