// What the certificate says about one input.

const NOTHING = "The certificate says nothing about its output.";
const ONLY_IN_TOTAL =
  "No bound holds for such an input alone: the certificate covers these errors together, as an integral.";

function outsideText(page, run) {
  if (run.standing === "undefined")
    return `The program's step ${quoted(run.step)} is undefined on this input.`;
  if (run.standing === "table") return "This input is not a row of the table.";
  if (run.standing === "where")
    return `This input is outside the domain, which is only where ${page.promise.where}.`;
  const found = page.region && beyondBox(page.region, run.x);
  if (!found) return "This input is outside the domain.";
  const entry =
    page.features > 1 ? `feature ${found.feature} of token ${found.token}` : `token ${found.token}`;
  return `This input is outside the domain: ${entry} is ${found.value}, beyond [${found.ends.join(", ")}].`;
}

function excludedText({ kind, token, tokens }) {
  const reason = {
    tie: () => `tokens ${tokens.join(" and ")} lie in one cell of the mesh, and the model gives 0 there`,
    strip: () => `token ${token} lies on the thin strip between two cells of the mesh`,
    edge: () => "the domain's edge may cut its cell of the mesh",
  }[kind]();
  return `This input is in the excluded set: ${reason}. ${ONLY_IN_TOTAL}`;
}

/** {limit, warning, remark, excluded}. `limit` is the {value, text} that holds for this input, or null. */
function verdictOn(page, mesh, run) {
  const { bound, interior, margin, zeroOutside } = page.promise;
  const isInside = run.standing === "inside";
  if (!isInside && !zeroOutside) return { limit: null, warning: `${outsideText(page, run)} ${NOTHING}` };
  if (page.promise.isWorstCase) return { limit: bound };

  const outside = isInside ? "" : `${outsideText(page, run)} There the function is taken as 0. `;
  if (!mesh)
    return {
      limit: null,
      warning: outside,
      remark: "The certificate bounds an integral of the error, and no single input's.",
    };
  if (run.standing === "box") {
    if (beyondBox(page.region, run.x).distance > margin)
      return { limit: { value: 0, text: "0" }, warning: `${outside}The model gives exactly 0.` };
    return {
      limit: null,
      excluded: { kind: "rim" },
      warning: `${outside}It is so close to the edge that it is in the excluded set. ${ONLY_IN_TOTAL}`,
    };
  }
  const excluded = mesh.excluded(run.x);
  if (excluded) return { limit: null, excluded, warning: outside + excludedText(excluded) };
  const unless = page.promise.where && !mesh.cut ? ", unless the domain's edge cuts its cell" : "";
  return {
    limit: interior,
    warning: outside,
    remark: `This input is off the excluded set${unless}, so the worst case there applies to it.`,
  };
}
