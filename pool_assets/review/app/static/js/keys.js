// A command is {keys, label, run, tone, disabled, chosen}. It works as a key and as a button.

import { complain, h } from "./dom.js";

const perform = async ({ run }) => run();

// The second click of a double click would land on whatever the first one brought up.
export const isSecondClick = (event) => event.detail > 1;

export function commandButton(command) {
  const { keys, label, tone = "plain", disabled = false, chosen = null } = command;
  const onclick = (event) => {
    // A button that kept the focus would also take the next Enter.
    event.currentTarget.blur();
    if (!isSecondClick(event)) perform(command).catch(complain);
  };
  const properties = { onclick, disabled, ariaPressed: chosen };
  return h(`button.command.${tone}`, properties, keys[0] && h("kbd", {}, keys[0]), label);
}

export const buttons = (commands, layout = "list") =>
  h(`.commands.${layout}`, {}, commands.map(commandButton));

export const undoCommand = (possible, run) => ({
  keys: ["Z", "Backspace"],
  label: "Undo",
  run,
  disabled: !possible,
});

export function listenForKeys(currentCommands, signal) {
  const onKey = (event) => {
    // By position, as some keyboards need Shift for a digit.
    const key = event.code?.match(/^Digit(\d)$/)?.[1] ?? event.key?.toLowerCase();
    const typing = event.target.matches("input, select") || document.querySelector("dialog[open]");
    const pressing = event.target.matches("a, button") && ["enter", " "].includes(key);
    const browsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    if (typing || pressing || browsers) return;
    const command = currentCommands().find(({ keys }) => keys.some((k) => k.toLowerCase() === key));
    if (!command) return;
    event.preventDefault();
    // A key held down would give verdicts on crops that nobody saw.
    if (command.disabled || (event.repeat && !command.repeats)) return;
    perform(command).catch(complain);
  };
  document.addEventListener("keydown", onKey, { signal });
}
