"use strict";
// Steps the sample through the stages. Text from the model is only ever set as textContent.
const byId = (id) => document.getElementById(id);
const { stages, blocks, names, tokens, width, expected } = JSON.parse(byId("data").textContent);
const whole = (count) => count.toLocaleString("en");
let steps = stages;
let current = 0;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function place({ start, stop }) {
  if (stop === start) return "before block 0";
  return stop - start === 1 ? `block ${whole(start)}` : `blocks ${whole(start)} to ${whole(stop - 1)}`;
}

function addValues(line, values) {
  const top = Math.max(...values.map((text) => Math.abs(Number(text)) || 0)) || 1;
  for (const text of values) {
    const share = (Number(text) || 0) / top;
    const colour = share < 0 ? "226 120 40" : "36 86 201";
    add(line, "td", text).style.background = `rgb(${colour} / ${0.24 * Math.abs(share)})`;
  }
}

function showStream(step) {
  const table = byId("stream");
  const shown = step.rows[0].values.length;
  table.replaceChildren();
  const head = add(table, "tr");
  add(head, "th", "row", "index");
  add(head, "th", "holds", "holds");
  for (let token = 0; token < shown; token++) add(head, "th", `token ${token}`);
  for (const row of step.rows) {
    const line = add(table, "tr", "", row.changed ? "changed" : "");
    add(line, "th", row.row, "index");
    const name = add(line, "th", names[row.name], "holds name");
    if (row.output) add(name, "span", "output", "badge");
    addValues(line, row.values);
  }
  if (step === steps.at(-1)) {
    expected.forEach((values, output) => {
      const line = add(table, "tr", "", "expected");
      add(line, "th", "", "index");
      add(line, "th", expected.length > 1 ? `true value of output ${output}` : "true value", "holds");
      for (const text of values) add(line, "td", text);
    });
  }
  byId("stream-note").textContent = [
    step.rows.some((row) => row.changed) && "Marked rows changed in this step.",
    step.rows.length < width && `Showing ${step.rows.length} of ${whole(width)} rows.`,
    shown < tokens && `Showing the first ${shown} of ${whole(tokens)} tokens.`,
  ].filter(Boolean).join(" ");
}

function showAttention({ attention, layers }) {
  const pane = byId("attention");
  pane.replaceChildren();
  if (!attention || !attention.heads.length) return;
  const among = layers > 1 ? `, one of ${whole(layers)} such blocks in this step` : "";
  add(pane, "h4", `Attention in block ${whole(attention.block)}${among}`);
  for (const { head, uniform, weights } of attention.heads) {
    const table = add(pane, "table");
    add(table, "caption", `head ${head}` + (uniform ? ": equal weights, so it takes a mean" : ""));
    const top = add(table, "tr");
    add(top, "th", "reads");
    weights[0].forEach((_, token) => add(top, "th", token < weights.length ? token : "the rest"));
    weights.forEach((row, token) => {
      const line = add(table, "tr");
      add(line, "th", `token ${token}`);
      for (const text of row) {
        const share = Number(text) || 0;
        const cell = add(line, "td", share < 1e-5 && text !== "nan" ? "0" : text, share > 0.5 ? "strong" : "");
        cell.style.background = `rgb(112 66 190 / ${0.04 + 0.96 * share})`;
      }
    });
  }
}

function show(index) {
  current = Math.max(0, Math.min(steps.length - 1, index));
  const step = steps[current];
  byId("step-name").textContent = stages[step.stage].name;
  byId("step-place").textContent = place(step);
  byId("step-purpose").textContent = stages[step.stage].purpose;
  byId("back").disabled = current === 0;
  byId("next").disabled = current === steps.length - 1;
  for (const button of document.querySelectorAll("[data-step]")) {
    button.setAttribute("aria-current", Number(button.dataset.step) === step.stage);
  }
  showStream(step);
  showAttention(step);
  const list = byId("stages");
  list.scrollTop = list.children[step.stage].offsetTop - list.clientHeight / 2;
}

function showStage(stage) {
  show(steps.findIndex((step) => step.stage === stage));
}

for (const button of document.querySelectorAll("[data-step]")) {
  const step = stages[button.dataset.step];
  button.title = `${step.name} (${place(step)})`;
  if (button.parentNode.id === "map") add(button, "span", step.name);
  button.addEventListener("click", () => showStage(step.stage));
}
byId("fine").addEventListener("change", ({ target }) => {
  const { stage } = steps[current];
  steps = target.checked ? blocks : stages;
  showStage(stage);
});
byId("back").addEventListener("click", () => show(current - 1));
byId("next").addEventListener("click", () => show(current + 1));
document.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && !event.altKey && !event.metaKey && !event.ctrlKey) show(current + move);
});
show(0);
