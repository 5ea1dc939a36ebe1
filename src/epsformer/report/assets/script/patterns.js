// Attention patterns: a row for each token that reads, and a column for each token that is read.

const MAX_TABULATED = 9; // tokens; more are drawn as a picture
const PURPLE = [112, 66, 190];

const shareText = (share) => (share < 5e-3 ? "0" : share > 0.995 ? "1" : share.toFixed(2));

function addPatternTable(figure, weights, labels) {
  const table = add(figure, "table");
  const columns = largest(weights.map((row) => row.length));
  const top = add(table, "tr");
  add(top, "th");
  for (const i of range(columns)) add(top, "th", labels[i] ?? "rest").scope = "col";
  weights.forEach((row, j) => {
    const line = add(table, "tr");
    add(line, "th", labels[j]).scope = "row";
    for (const i of range(columns)) {
      if (i >= row.length) {
        add(line, "td", "", "masked").title = "masked";
        continue;
      }
      const cell = add(line, "td", shareText(row[i]), row[i] > 0.5 ? "strong" : "");
      cell.title = row[i];
      cell.style.background = `rgb(${PURPLE.join(" ")} / ${0.04 + 0.96 * (row[i] || 0)})`;
    }
  });
}

/** One pixel for each pair of tokens, darkest at the head's largest weight. */
function addPatternPicture(figure, weights, labels, first) {
  const count = weights.length;
  const picture = add(figure, "div", "", "picture");
  picture.style.setProperty("--label", `${Math.min(12, largest(labels.map((label) => label.length))) + 1}ch`);
  picture.style.setProperty("--words", first ? Math.min(count, 65) : 0); // which get room for all their labels
  const canvas = Object.assign(add(picture, "canvas"), { width: count, height: count });
  const pitch = parseFloat(getComputedStyle(picture).fontSize) * (first ? 0.8 : 1.5);
  const step = Math.ceil((count * pitch) / (canvas.clientWidth || 1));
  for (const side of ["columns", "rows"]) {
    const axis = add(picture, "div", "", side);
    for (let j = 0; j < count; j += step) {
      add(axis, "span", labels[j], labels[j].length > 1 || !first ? "long" : "").style.setProperty(
        "--at",
        `${(100 * (j + 0.5)) / count}%`,
      );
    }
  }
  const image = new ImageData(count, count);
  const top = largest(weights.map(largest));
  weights.forEach((row, j) =>
    row.forEach((share, i) =>
      image.data.set([...PURPLE, 12 + 243 * Math.sqrt(share / top)], 4 * (j * count + i)),
    ),
  );
  canvas.getContext("2d").putImageData(image, 0, 0);
  const readout = add(
    figure,
    "p",
    `The darkest weight is ${errorText(top)}. Point at a pair for its own.`,
    "aside readout",
  );
  const point = ({ offsetX, offsetY }) => {
    const [i, j] = [offsetX, offsetY].map((offset) =>
      Math.max(0, Math.min(count - 1, Math.floor((count * offset) / canvas.clientWidth))),
    );
    const name = (place) =>
      place < first ? "the start token" : `token ${place - first}${first ? ` ${quoted(labels[place])}` : ""}`;
    readout.textContent = `${name(j)} ${i < weights[j].length ? `gives ${errorText(weights[j][i])} to` : "cannot see"} ${name(i)}`;
  };
  for (const event of ["pointermove", "pointerdown"]) canvas.addEventListener(event, point);
}

/** The heads of `block`, or only the head `only`. */
function addPatterns(pane, { page, model, kind, run }, block, only = null) {
  const labels = kind.headings(run, true);
  const fitsTable =
    !model.isLive || (labels.length <= MAX_TABULATED && labels.every((label) => label.length <= 5));
  const mean = page.causal ? "the mean so far" : "a mean";
  for (const { head, uniform, weights } of run
    .patterns(block)
    .filter(({ head }) => only === null || head === only)) {
    const figure = add(pane, "figure", "", "pattern");
    figure.dataset.head = `a${block}.h${head}`;
    add(
      figure,
      "figcaption",
      `block ${whole(block)}, head ${head}${uniform ? `: equal weights, so ${mean}` : ""}`,
    );
    (fitsTable ? addPatternTable : addPatternPicture)(figure, weights, labels, kind.first);
  }
}

/** The patterns of one of `blocks`, with a choice of the others. At first, the one that does most. */
function addPatternsAmong(pane, view, blocks) {
  const { effects } = view.run;
  const busiest = blocks.reduce((best, block) => (effects.get(block) > effects.get(best) ? block : best));
  const show = (block) => {
    heads.replaceChildren();
    addPatterns(heads, view, block);
  };
  if (blocks.length > 1)
    addChoice(
      pane,
      "Block",
      blocks.map((block) => [block, whole(block)]),
      busiest,
      show,
    );
  const heads = add(pane, "div", "", "patterns");
  show(busiest);
}

const attendingIn = (run, start, stop) =>
  [...run.effects.keys()].filter((block) => start <= block && block < stop);
