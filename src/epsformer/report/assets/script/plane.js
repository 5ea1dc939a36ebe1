// A picture of the mesh through the current input, with the excluded set shaded.

const MAX_CELLS = 40; // a side; of a finer mesh, the part around the input is drawn
const [PLOT, LEFT, ABOVE] = [240, 62, 8];

/** The entries that the picture moves: tokens 0 and 1, or else the first two features. */
function planeEntries(x) {
  if (x.length > 1)
    return [
      [0, 0],
      [1, 0],
    ];
  return x[0].length > 1
    ? [
        [0, 0],
        [0, 1],
      ]
    : [[0, 0]];
}

function planeAxis(mesh, x, [token, feature]) {
  const count = Math.min(mesh.size, MAX_CELLS);
  const { digit } = mesh.locate(x[token][feature], token, feature);
  const first = Math.max(0, Math.min(mesh.size - count, digit - count / 2));
  const [lo, hi] = [first, first + count].map((place) => mesh.at(place, token, feature));
  const ends = [mesh.ends(first, token, feature)[0], mesh.ends(first + count - 1, token, feature)[1]];
  return { token, feature, first, count, ends, share: (value) => (value - lo) / (hi - lo) };
}

function showPlane({ page, mesh, run }) {
  const svg = emptied("plane");
  const axes = planeEntries(run.x).map((entry) => planeAxis(mesh, run.x, entry));
  const [across, up] = axes;
  const height = up ? PLOT : 40;
  svg.setAttribute("viewBox", `0 0 ${LEFT + PLOT + 14} ${ABOVE + height + 36}`);
  const [width, tall] = [PLOT / across.count, height / (up?.count ?? 1)];
  const digits = mesh.digits(run.x);
  const { condition } = page.region;
  for (const i of range(across.count)) {
    for (const j of range(up?.count ?? 1)) {
      axes.forEach(({ token, feature, first }, side) => (digits[token][feature] = first + (side ? j : i)));
      const isBeyond = () =>
        condition && !evaluateGraph(condition, mesh.centre(digits)).every((v) => v === 1);
      const kind = mesh.excludedCell(digits) ? "excluded" : isBeyond() ? "beyond" : "";
      addShape(svg, "rect", {
        x: LEFT + i * width,
        y: ABOVE + height - (j + 1) * tall,
        width,
        height: tall,
        class: kind,
      });
    }
  }
  const place = (axis, value) => Math.max(-0.025, Math.min(1.025, axis.share(value)));
  const [toX, toY] = [
    (value) => LEFT + PLOT * place(across, value),
    (value) => ABOVE + height * (1 - place(up, value)),
  ];
  const text = (value) => numberText(value, page.digits - 2);
  const name = ({ token, feature }) => `x[${token}, ${feature}]`;
  across.ends.forEach((end, side) =>
    addShape(
      svg,
      "text",
      { x: toX(end), y: ABOVE + height + 16, "text-anchor": side ? "end" : "start" },
      text(end),
    ),
  );
  addShape(
    svg,
    "text",
    { x: LEFT + PLOT / 2, y: ABOVE + height + 30, "text-anchor": "middle" },
    name(across),
  );
  if (up) {
    up.ends.forEach((end, side) =>
      addShape(svg, "text", { x: LEFT - 6, y: toY(end) + (side ? 9 : 0), "text-anchor": "end" }, text(end)),
    );
    addShape(svg, "text", { x: LEFT - 6, y: ABOVE + height / 2, "text-anchor": "end" }, name(up));
  }
  const valueOn = ({ token, feature }) => run.x[token][feature];
  addShape(svg, "circle", {
    cx: toX(valueOn(across)),
    cy: up ? toY(valueOn(up)) : ABOVE + height / 2,
    r: 4.5,
  });
  byId("plane-note").textContent = [
    "The dot is the input.",
    run.x.flat().length > 2 && "Its other entries are held fixed.",
    "Orange is excluded; the strips are drawn far too wide.",
    condition && "Grey is outside K.",
    mesh.size > MAX_CELLS && `Showing ${MAX_CELLS} of ${whole(mesh.size)} cells a side.`,
  ]
    .filter(Boolean)
    .join(" ");
}
