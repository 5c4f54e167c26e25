// Settles which address a pool belongs to, and what kind of property that is.

import { addressForm } from "./address_form.js";
import { addressText, count, fill, h, percent } from "./dom.js";
import { buttons, listenForKeys, undoCommand } from "./keys.js";
import { linkedAddress, loadSurroundings, lotMap } from "./lots.js";
import { WorkQueue } from "./queue.js";

const WHY_COUNTS_DIFFER =
  "Unlike the delivery's needs_review.csv, this counts doubtful links of shared and suppressed " +
  "pools and an audit's wrong houses, and leaves out what has been settled since the last run.";

// Leaflet takes the key 6 for zooming out.
const OFFERED = 5;
export const PROPERTIES = [
  { keys: ["H"], label: "A home", value: "home" },
  { keys: ["M"], label: "Shared by many", value: "shared" },
  { keys: ["B"], label: "Not residential", value: "non_residential" },
];

// The linker's choice, its runner-up, then the nearest others. Those that read the same are one.
function offers(item) {
  const own = linkedAddress(item).map((address) => ({
    ...address,
    distance_m: Math.round(item.link_distance_m),
    chance: item.link_confidence,
  }));
  const near = item.addresses ?? [];
  const runnerUp = near
    .filter(({ address_id }) => address_id === item.runner_up_id)
    .map((address) => ({ ...address, chance: item.runner_up_confidence }));
  return [...Map.groupBy([...own, ...runnerUp, ...near], addressText).values()]
    .slice(0, OFFERED)
    .map(([address], place) => ({ ...address, badge: String(place + 1) }));
}

export async function links(root, session) {
  const { api } = session;
  const [canvas, idle, panel] = [h(".map"), h(".idle"), h("aside")];
  fill(root, h(".view", {}, canvas, idle, panel));
  const lots = lotMap(canvas, session, show);
  const skipped = new Set();
  let reopened = session.subject;
  // The pool whose address is being typed.
  let typing = null;

  const queue = new WorkQueue({
    api,
    fetchBatch: () => api.lease("next-links", { skipped: [...skipped], reopened }),
    prepare: (item) => loadSurroundings(api, item),
    show,
    low: 4,
  });
  const isReady = () => queue.ready && lots.shows(queue.current);

  // Whatever is done about a reopened link, it is not asked for again.
  function leave() {
    if (queue.current.pool_id === reopened) reopened = "";
    typing = null;
    return queue.current;
  }

  function choose(choice) {
    if (!isReady()) return;
    const { pool_id, lon, lat, stated } = leave();
    queue.answer("choose", { pool_id, lon, lat, property_type: stated, ...choice });
  }

  const pick = ({ address_id, address_source, ...parts }) =>
    // A typed address is in no file, so keeping it is typing it again.
    address_source === "reviewer" ? type(parts) : choose({ address_id });

  // Putting a spelling right does not turn flats into a home.
  function type({ number, street, unit, city, region, postcode }) {
    const { stated, property_type } = queue.current;
    const apart = ["shared", "non_residential"].includes(property_type) ? property_type : null;
    choose({
      typed: { number, street, unit, city, region, postcode },
      property_type: stated ?? apart,
    });
  }

  function reject() {
    const { lon, lat } = leave();
    queue.answer("edit", { edit: { place: [lon, lat], verdict: "not_pool" } });
  }

  function skip() {
    const { pool_id } = leave();
    skipped.add(pool_id);
    queue.advance({ saved: Promise.resolve(true), undo: () => skipped.delete(pool_id) });
  }

  function startTyping() {
    const item = queue.current;
    const cancel = () => {
      typing = null;
      show();
    };
    typing = item;
    fill(panel, addressForm(offers(item)[0] ?? {}, type, cancel));
    panel.querySelector("input").select();
  }

  function offerCommands() {
    return (queue.ready ? offers(queue.current) : []).map((address) => {
      const chance = address.chance ? `${percent(address.chance)} · ` : "";
      return {
        keys: [address.badge],
        label: [addressText(address), h("small", {}, `${chance}${address.distance_m} m`)],
        tone: address.linked ? "water" : "plain",
        run: () => pick(address),
        disabled: !isReady(),
      };
    });
  }

  function propertyCommands() {
    const item = queue.current;
    return PROPERTIES.map(({ value, ...command }) => ({
      ...command,
      tone: "water",
      chosen: (item?.stated ?? item?.property_type) === value,
      disabled: !isReady(),
      run() {
        item.stated = value;
        show();
      },
    }));
  }

  function otherCommands() {
    const disabled = !isReady();
    const none = () => choose({ address_id: "" });
    return [
      { keys: ["T"], label: "Type its address", run: startTyping, disabled },
      { keys: ["0"], label: "Its address is not here", tone: "unsure", run: none, disabled },
      { keys: ["N"], label: "Not a pool", tone: "bad", run: reject, disabled },
      { keys: ["S"], label: "Skip for now", run: skip, disabled },
      undoCommand(queue.history.length, () => queue.undo()),
    ];
  }

  function show() {
    const item = queue.current;
    if (item) lots.draw(queue.items, offers(item), pick);
    const next = [
      h("p", {}, "To deliver with your choices:"),
      h("pre", {}, `pool-assets run ${api.area}`),
    ];
    fill(idle, !item && queue.idleNotice("No links left to settle", next));
    if (typing && typing === item) return;
    typing = null;
    const call = item?.stated
      ? "Now pick its address, which saves both."
      : `${item?.review_reason} Pick here, or click a number on the map.`;
    fill(
      panel,
      h("h1", {}, "Whose pool is this?"),
      h("p.tally", { title: WHY_COUNTS_DIFFER }, `${count(queue.waiting)} to go`),
      h("p.quiet.call", {}, item && call),
      buttons(offerCommands()),
      h("hr"),
      buttons(otherCommands(), "pairs"),
      h("h2", {}, "The property is"),
      buttons(propertyCommands(), "pairs"),
    );
  }

  const commands = () =>
    typing ? [] : [...offerCommands(), ...propertyCommands(), ...otherCommands()];
  listenForKeys(commands, api.signal);
  await queue.refill();
}
