// Finds any past decision, by text or on the map, to change it or take it back.

import { COLOURS, imageryMap } from "./basemap.js";
import { ANSWERS } from "./changes.js";
import { addressText, complain, count, fill, h, plural } from "./dom.js";
import { buttons, isSecondClick, listenForKeys } from "./keys.js";
import { PROPERTIES } from "./links.js";
import { markButtons, markCommands, traitLabels, VERDICTS } from "./verdicts.js";

const CLOSE_UP_M = 70;
const TYPING_MS = 250;

function describeMark(row) {
  const change = ANSWERS.find(({ answer }) => answer === row.reason);
  if (change) return [change.label, change.tone];
  if (row.verdict === "pool") return [["Pool", ...traitLabels(row)].join(", "), "good"];
  if (row.verdict === "unsure") return ["Unsure", "unsure"];
  const why = VERDICTS.find(({ reason }) => reason && reason === row.reason)?.label ?? "Other";
  return [`Not a pool: ${why.toLowerCase()}`, "bad"];
}

function describeAudit({ is_pool, right_house }) {
  if (is_pool === "no") return ["Audit: not a pool", "bad"];
  if (right_house === "unsure") return ["Audit: cannot tell", "unsure"];
  return right_house === "yes" ? ["Audit: right", "good"] : ["Audit: wrong house", "bad"];
}

// Each kind of row in words, with its tone.
const KINDS = {
  mark: describeMark,
  audit: describeAudit,
  link: ({ chosen }) => [chosen ? `Linked to ${chosen}` : "Has no address here", "water"],
  property: (row) => [PROPERTIES.find(({ value }) => value === row.property_type).label, "water"],
  check: ({ verdict }) => [`Cell ${verdict}`, "plain"],
  share: () => ["Cells shared out", "plain"],
  pool: () => ["A pool of the last run", "model"],
};
const describe = (row) => KINDS[row.kind](row);
const nameOf = (row) => [row.kind, row.action_id, row.verdict_id, row.pool_id].join();
const placeOf = (row) => (row.lon === null ? null : L.latLng(row.lat, row.lon));

export async function decisions(root, session) {
  const { api } = session;
  const [canvas, detail, list] = [h(".map"), h(".detail"), h(".found")];
  const search = h("input", {
    type: "search",
    maxLength: 200,
    ariaLabel: "Address, ID or reviewer",
    placeholder: "Address, ID or reviewer",
  });
  fill(root, h(".view", {}, canvas, h("aside.decisions", {}, search, detail, list)));
  const { map, bounds } = imageryMap(canvas, session);
  const dots = L.layerGroup().addTo(map.fitBounds(bounds));
  let found = { rows: [], total: 0 };
  let [selected, turn, timer] = [null, 0, null];

  // With no text, the list is of what the map shows.
  async function find() {
    const own = ++turn;
    await api.settled();
    const [west, south, east, north] = map.getBounds().toBBoxString().split(",");
    const text = search.value.trim();
    const answer = await api.get("decisions", text ? { text } : { west, south, east, north });
    if (own !== turn) return;
    found = answer;
    selected = found.rows.find((row) => selected && nameOf(row) === nameOf(selected)) ?? null;
    show();
  }

  function findSoon() {
    clearTimeout(timer);
    timer = setTimeout(() => find().catch(complain), TYPING_MS);
  }

  function select(row) {
    selected = row;
    document.activeElement.blur();
    if (placeOf(row)) map.fitBounds(placeOf(row).toBounds(CLOSE_UP_M), { animate: false });
    show();
  }

  async function judge(said) {
    const place = [selected.lon, selected.lat];
    api.save("edit", { edit: { place, ...said }, seen_revision: found.revision });
    await find();
    selected = found.rows.find(
      ({ kind, lon, lat }) => kind === "mark" && `${[lon, lat]}` === `${place}`,
    );
    show();
  }

  function takeBack() {
    api.save("undo", { undoes: selected.action_id });
    selected = null;
    show();
    return find();
  }

  function rowCommands() {
    const { action_id, changes, current, pool_id } = selected;
    const others = changes > 1 ? `, with the ${count(changes - 1)} saved with it` : "";
    const reopen = () => location.assign(`#${api.area}/links/${pool_id}`);
    return [
      action_id && { keys: ["X", "Delete"], label: `Take back${others}`, run: takeBack },
      current && { keys: ["K"], label: "Choose its address again", run: reopen },
    ].filter(Boolean);
  }

  function verdictCommands() {
    if (!["mark", "pool"].includes(selected.kind)) return [];
    const correct = (trait) => judge({ verdict: "pool", ...trait });
    return markCommands({ judge, correct, now: selected });
  }

  function rowButton(row) {
    const [words, tone] = describe(row);
    const when =
      row.created_at &&
      new Date(row.created_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = [
      row.street && addressText(row),
      row.reviewer,
      when,
      row.replaced && "since replaced",
    ];
    return h(
      `button.decision.${tone}`,
      { onclick: (event) => isSecondClick(event) || select(row), ariaCurrent: row === selected },
      h("b", {}, words),
      h("small.quiet", {}, facts.filter(Boolean).join(" · ")),
    );
  }

  function dot(row) {
    const look = {
      color: COLOURS[describe(row)[1]],
      radius: row === selected ? 22 : 7,
      fillOpacity: 0,
    };
    return L.circleMarker(placeOf(row), look).on("click", () => select(row));
  }

  function show() {
    const { rows, total } = found;
    const where = search.value.trim() ? "found" : "on this part of the map";
    const cut = total > rows.length ? `. These are the newest ${count(rows.length)}.` : "";
    fill(list, h("h2", {}, `${plural(total, "result")} ${where}${cut}`), rows.map(rowButton));
    dots.clearLayers();
    for (const row of rows.filter(placeOf).reverse()) dot(row).addTo(dots);
    const verdicts = selected ? verdictCommands() : [];
    fill(
      detail,
      selected && [
        h("h1", {}, describe(selected)[0]),
        h("p.quiet", {}, [selected.pool_id, selected.verdict_id].filter(Boolean).join(" · ")),
        buttons(rowCommands()),
        verdicts.length > 0 && markButtons(verdicts),
      ],
    );
  }

  search.oninput = findSoon;
  map.on("moveend", () => search.value.trim() || findSoon());
  api.signal.addEventListener("abort", () => clearTimeout(timer));
  listenForKeys(() => (selected ? [...rowCommands(), ...verdictCommands()] : []), api.signal);
  await find();
}
