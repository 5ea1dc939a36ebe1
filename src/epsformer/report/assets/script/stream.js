// The residual stream after one step, as tables.

const MAX_ROWS = 40;

/** The rows in use: all, or the outputs, those that changed, and as many more as there is room for. */
function chooseRows({ page, run, nameOf }, { start, stop }) {
  const [before, after] = [stateOf(run, start), stateOf(run, stop)];
  const found = [];
  after.forEach((values, row) => {
    if (row === page.width) return;
    const isChanged = !before[row] || values.some((value, j) => !Object.is(value, before[row][j]));
    const isOutput = stop === page.depth && row < page.outputRows;
    const name = nameOf(row, stop);
    if (isOutput || isChanged || name !== "0" || values.some(Boolean) || !row)
      found.push({ row, name, isChanged, isOutput });
  });
  const rank = ({ isOutput, isChanged }) => (isOutput ? 0 : isChanged ? 1 : 2);
  return found
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_ROWS)
    .sort((a, b) => a.row - b.row);
}

function showDecoded({ kind, run, window }, step) {
  addTable(emptied("decoded"), kind.headings(run), kind.decodedRows(run, step), window.tokens(run));
}

function showStream(view, step) {
  const { page, kind, run, window } = view;
  const chosen = chooseRows(view, step);
  const results = step.stop === page.depth ? kind.resultRows(run) : [];
  const rows = chosen.flatMap(({ row, name, isChanged, isOutput }) => {
    const values = stateOf(run, step.stop)[row];
    const [output, truth] = (isOutput && results[row]) || [];
    const line = {
      index: row,
      name,
      badge: isOutput && "output",
      kind: isChanged ? "changed" : "",
      values: floatsOf(run, values),
      texts: output?.texts ?? rowTexts(page, run, values),
    };
    return truth ? [line, truth] : [line];
  });
  if (!step.stop) rows.unshift(...kind.inputRows(run, "sample"));
  addTable(emptied("stream"), kind.headings(run), rows, window.tokens(run, true));
  byId("stream-note").textContent = [
    chosen.some(({ isChanged }) => isChanged) && "Marked rows changed in this step.",
    chosen.length < page.width && `Showing ${chosen.length} of ${whole(page.width)} rows.`,
    window.note(run),
  ]
    .filter(Boolean)
    .join(" ");
}
