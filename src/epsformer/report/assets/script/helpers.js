// Small helpers. Text from the model or from the reader is only ever set as textContent.

const byId = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const total = (values) => values.reduce((a, b) => a + b, 0);
const column = (matrix, index) => matrix.map((row) => row[index]);
const transposed = (matrix) => matrix[0].map((_, index) => column(matrix, index));
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const quoted = (text) => `“${text.length > 24 ? `${text.slice(0, 23)}…` : text}”`;

/** The last of `items` whose ascending `after` is at most that given. */
function lastBy(items, after) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].after <= after) low = middle + 1;
    else high = middle;
  }
  return items[low - 1];
}

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function addButton(parent, text, action, className = "") {
  const button = Object.assign(add(parent, "button", text, className), { type: "button" });
  button.addEventListener("click", action);
  return button;
}

/** A labelled list to choose from. `options` are [value, text] pairs. */
function addChoice(parent, label, options, chosen, choose) {
  const select = add(add(parent, "label", `${label} `, "choice"), "select");
  select.append(...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
  select.addEventListener("change", () => choose(options[select.selectedIndex][0]));
  return select;
}

function addShape(parent, tag, attributes, text = "") {
  const shape = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return Object.assign(shape, { textContent: text });
}

function emptied(id) {
  byId(id).replaceChildren();
  return byId(id);
}

function blocksText(start, stop) {
  if (stop === start) return "before block 0";
  return stop - start === 1 ? `block ${whole(start)}` : `blocks ${whole(start)} to ${whole(stop - 1)}`;
}

/** What is wrong with the reader's input, as opposed to a fault of the page. */
class BadInput extends Error {}
