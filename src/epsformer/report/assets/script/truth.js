// Where an input stands against the certificate's region, and the function's value on it.

/** An entry of a matrix whose repeated rows and columns were left out. */
function entryOf(matrix, token, feature) {
  const row = matrix[matrix.length > 1 ? token : 0];
  return row[row.length > 1 ? feature : 0];
}

/** The first entry of x that is furthest outside the box, or null. */
function beyondBox({ lo, hi }, x) {
  let found = null;
  x.forEach((values, token) =>
    values.forEach((value, feature) => {
      const ends = [entryOf(lo, token, feature), entryOf(hi, token, feature)];
      const distance = Math.max(ends[0] - value, value - ends[1]);
      if (distance > (found?.distance ?? 0)) found = { token, feature, value, ends, distance };
    }),
  );
  return found;
}

/** The table's outputs for x. Without positions, a row serves its tokens in any order. */
function lookUp({ inputs, outputs }, positions, x) {
  const keys = x.map(String);
  const keyOf = (tokens) => (positions ? tokens : [...tokens].sort()).join(" ");
  const wanted = keyOf(keys);
  const row = inputs.findIndex((tokens) => keyOf(tokens.map(String)) === wanted);
  if (row < 0) return null;
  const known = inputs[row].map(String);
  return keys.map((key, j) => outputs[row][positions ? j : known.indexOf(key)]);
}

/** "inside", or what x fails: "box", "where" or "table". `truth` is null where it is unknown. */
function judge(page, { graphs, table }, x) {
  if (table) {
    const truth = lookUp(table, page.positions, x);
    return { standing: truth ? "inside" : "table", truth };
  }
  let standing = beyondBox(page.region, x) ? "box" : "inside";
  const { condition } = page.region;
  if (standing === "inside" && condition && !evaluateGraph(condition, x).every((v) => v === 1))
    standing = "where";
  if (standing !== "inside" && page.promise.zeroOutside)
    return { standing, truth: x.map(() => Array(page.outputs).fill(0)) };
  if (!graphs) return { standing, truth: null };
  const values = evaluateGraph(graphs[x.length], x);
  return { standing, truth: x.map((_, j) => values.slice(j * page.outputs, (j + 1) * page.outputs)) };
}
