// Joins the search, the filters and the tabs to the list, the map and the card.

import { showCard } from "./card.js";
import { $, counted, data, element, pools, poolsOf, rowOf } from "./data.js";
import { PoolList } from "./list.js";
import { PoolMap } from "./map.js";
import { search } from "./search.js";
import { TABS } from "./tabs.js";

const list = new PoolList((row) => choose(row, { approach: true }));
const map = new PoolMap($("#map"), choose);
const tabButtons = new Map(TABS.map((tab) => [tab, tabButton(tab)]));
let openTab = TABS[0];
let rowsByTab;

function tabButton(tab) {
  const button = element("button", `${tab.label} `);
  button.append(element("span"));
  button.dataset.list = tab.name;
  button.style.setProperty("--colour", tab.colour);
  button.onclick = () => showTab(tab);
  return button;
}

/** Apply the search and the filters. With `seek`, leave a tab that has nothing to show. */
function narrow({ seek }) {
  const { rows, exact } = search($("#search").value);
  const wanted = data.filters
    .map(({ column }) => [pools[column], $(`#filter-${column}`).value])
    .filter(([, value]) => value);
  const fits = (pool) => wanted.every(([values, value]) => values[pool] === value);
  const matches = wanted.length ? rows.filter((row) => poolsOf(row).some(fits)) : rows;
  rowsByTab = new Map(TABS.map((tab) => [tab, matches.filter(tab.holds)]));
  for (const [tab, button] of tabButtons) {
    button.lastElementChild.textContent = counted(rowsByTab.get(tab).length);
  }
  $("#inexact").hidden = exact || !matches.length;
  $("#clear-filters").hidden = !wanted.length;
  const withRows = seek && [openTab, ...TABS].find((tab) => rowsByTab.get(tab).length);
  showTab(withRows || openTab);
}

function showTab(tab) {
  openTab = tab;
  for (const [other, button] of tabButtons) button.ariaPressed = other === tab;
  $("#legend-tab").textContent = tab.label;
  $("#legend-tab").style.setProperty("--colour", tab.colour);
  choose(null);
  list.show(tab, rowsByTab.get(tab));
  map.show(tab, rowsByTab.get(tab));
}

function choose(pool, { approach = false } = {}) {
  const row = pool === null ? null : rowOf(pool);
  list.choose(row);
  showCard(openTab, row);
  map.choose(pool, approach);
  // On a phone the map and the card share the screen. If they cannot, the card comes first.
  if (approach) $(".explorer").scrollIntoView({ block: "nearest" });
  if (row !== null) $("#card").scrollIntoView({ block: "nearest" });
}

$("#tabs").append(...tabButtons.values());
$("#search").oninput = () => narrow({ seek: true });
$("#filters").onchange = () => narrow({ seek: false });
$("#clear-filters").onclick = () => {
  for (const filter of $("#filters").children) filter.value = "";
  narrow({ seek: true });
};
$("#close").onclick = () => choose(null);
document.onkeydown = (event) => {
  if (event.key === "Escape") choose(null);
};
narrow({ seek: true });
