// Settles which address a pool belongs to.

import { count, fill, h, percent } from "./dom.js";
import { commandButton, listenForKeys } from "./keys.js";
import { addressText, linkedAddress, loadSurroundings, lotMap } from "./lots.js";
import { WorkQueue } from "./queue.js";

// Leaflet takes the key 6 for zooming out.
const OFFERED = 5;

// The linker's choice, its runner-up, then the nearest others.
function offers(item) {
  const own = linkedAddress(item).map((address) => ({
    ...address,
    distance_m: Math.round(item.link_distance_m),
    chance: item.link_confidence,
  }));
  const others = (item.addresses ?? []).filter(({ address_id }) => address_id !== item.address_id);
  const isRunnerUp = ({ address_id }) => address_id === item.runner_up_id;
  const runnerUp = others
    .filter(isRunnerUp)
    .map((a) => ({ ...a, chance: item.runner_up_confidence }));
  return [...own, ...runnerUp, ...others.filter((address) => !isRunnerUp(address))]
    .slice(0, OFFERED)
    .map((address, place) => ({ ...address, badge: String(place + 1) }));
}

export async function links(root, session) {
  const { api, signal } = session;
  const [canvas, idle, panel] = [h(".map"), h(".idle"), h("aside")];
  const skipped = new Set();
  let draw;

  const queue = new WorkQueue({
    fetchBatch: () => api.ask("next-links", { skipped: [...skipped] }),
    keyOf: (item) => item.pool_id,
    prepare: (item) => loadSurroundings(api, item, () => item === queue.current && show()),
    show,
    low: 4,
    signal,
  });

  function choose({ address_id }) {
    const { pool_id, lon, lat } = queue.current;
    queue.answer(api.save("choose", { pool_id, address_id, lon, lat }));
  }

  function reject() {
    const { lon, lat, revision } = queue.current;
    const edit = { place: [lon, lat], verdict: "not_pool" };
    queue.answer(api.save("edit", { edit, seen_revision: revision }));
  }

  function skip() {
    const { pool_id } = queue.current;
    skipped.add(pool_id);
    queue.answer({ saved: Promise.resolve(), undo: () => skipped.delete(pool_id) });
  }

  function offerCommand(address) {
    const chance = address.chance ? `${percent(address.chance)} · ` : "";
    return {
      keys: [address.badge],
      label: [addressText(address), h("small", {}, `${chance}${address.distance_m} m`)],
      tone: address.linked ? "water" : "plain",
      run: () => choose(address),
    };
  }

  function commands() {
    const disabled = !queue.current?.addresses;
    const none = () => choose({ address_id: "" });
    return [
      ...(disabled ? [] : offers(queue.current).map(offerCommand)),
      { keys: ["0"], label: "Its address is not here", tone: "unsure", run: none, disabled },
      { keys: ["N"], label: "Not a pool", tone: "bad", run: reject, disabled },
      { keys: ["S"], label: "Skip for now", run: skip, disabled },
      queue.undoCommand(),
    ];
  }

  function show() {
    if (!draw || signal.aborted) return;
    const item = queue.current;
    const buttons = commands().map(commandButton);
    fill(
      panel,
      h("h1", {}, "Whose pool is this?"),
      h("p.tally", {}, `${count(queue.waiting)} to go`),
      item &&
        h("p.quiet.call", {}, `${item.review_reason} Pick here, or click a number on the map.`),
      h(".commands", {}, buttons.slice(0, -4), h("hr"), buttons.slice(-4)),
    );
    const next = [
      h("p", {}, "To deliver with your choices:"),
      h("pre", {}, `pool-assets run ${api.area}`),
    ];
    fill(idle, !item && queue.idleNotice("No links left to settle", next));
    if (item) draw(queue.items, offers(item), choose);
  }

  await queue.refill();
  if (signal.aborted) return;
  fill(root, h(".view", {}, canvas, idle, panel));
  draw = lotMap(canvas, session);
  listenForKeys(commands, signal);
  show();
}
