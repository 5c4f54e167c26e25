// A command is {keys, label, run, tone}. It works from the keyboard and as a button.

import { h } from "./dom.js";

export function commandButton({ keys, label, run, tone = "plain", disabled = false }) {
  const onclick = (event) => {
    // A button that kept the focus would also take the next Enter.
    event.currentTarget.blur();
    run();
  };
  return h(`button.command.${tone}`, { onclick, disabled }, h("kbd", {}, keys[0]), label);
}

export function listenForKeys(currentCommands, signal) {
  const onKey = (event) => {
    const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key?.toLowerCase();
    const typing = event.target.matches("input, select") || document.querySelector("dialog[open]");
    const browsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    // A key held down would give verdicts on crops that nobody saw.
    if (typing || browsers || event.repeat) return;
    const command = currentCommands().find(({ keys }) => keys.some((k) => k.toLowerCase() === key));
    if (!command || command.disabled) return;
    event.preventDefault();
    command.run();
  };
  document.addEventListener("keydown", onKey, { signal });
}
