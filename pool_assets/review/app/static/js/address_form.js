// The fields in which an address is typed or corrected.

import { h } from "./dom.js";

const PARTS = {
  number: "Number",
  street: "Street",
  unit: "Unit",
  city: "City",
  region: "State or region",
  postcode: "Postcode",
};

export function addressForm(start, save, cancel) {
  const field = ([name, label]) => {
    const properties = { name, value: start[name] ?? "", required: name === "street" };
    return h(
      "label",
      {},
      label,
      h("input", { ...properties, maxLength: 200, autocomplete: "off" }),
    );
  };
  const onsubmit = (event) => {
    event.preventDefault();
    save(Object.fromEntries(new FormData(event.target)));
  };
  const onkeydown = (event) => {
    if (event.key === "Escape") cancel();
  };
  return h(
    "form.address",
    { onsubmit, onkeydown },
    h("h1", {}, "This pool's address"),
    Object.entries(PARTS).map(field),
    h(
      ".row",
      {},
      h("button.primary", {}, "Save"),
      h("button", { type: "button", onclick: cancel }, "Cancel"),
    ),
  );
}
