// The output beside the true value, the error and the bound.

function addFigure(list, label, text, className = "") {
  const item = add(list, "div", "", className);
  add(item, "dt", label);
  return add(item, "dd", text);
}

function remarksOn({ page, kind, run, verdict }) {
  const { source } = page.promise;
  const isOver = verdict.limit && run.error > verdict.limit.value && Number.isFinite(run.error);
  const isUndefined =
    run.standing === "inside" &&
    run.truth
      ?.slice(kind.first)
      .flat()
      .some((value) => !Number.isFinite(value));
  return [
    verdict.remark,
    !run.truth &&
      source === "black box" &&
      "The function is a black box, so the page cannot know its true value.",
    source === "fit" &&
      "The function is a black box, so the page compares the weights with the fit to it. How far that is from the function is only estimated.",
    isUndefined &&
      "In float64 the formula has no value here. The bound is about its exact value, or its limit.",
    isOver &&
      page.promise.basis === "proved" &&
      "The error is above the bound. The true value is computed in float64, which can lose digits; if it has not, run epsformer verify.",
  ];
}

function showResult(view) {
  const { page, kind, run, verdict, window } = view;
  byId("warning").textContent = verdict.warning ?? "";
  const [figures, isFit] = [emptied("figures"), page.promise.source === "fit"];
  const [errorName, errorValue] = kind.errorFigure?.(run) ?? [
    isFit ? "largest error against the fit" : "largest error",
    run.error === null ? "unknown" : errorText(run.error),
  ];
  addFigure(figures, errorName, errorValue).id = "error";
  const basis = verdict.limit?.basis ?? page.promise.basis;
  const bound = addFigure(
    figures,
    verdict.limit && basis === "sampled" ? "estimate, not a bound" : isFit ? "bound against the fit" : "bound",
    "",
  );
  add(bound, "span", verdict.limit?.text ?? "none").id = "bound";
  add(bound, "span", verdict.limit ? basis : "not covered", `badge ${verdict.limit ? basis : "uncovered"}`);
  if (isFit && verdict.limit)
    add(
      addFigure(figures, "error against the function", `≈ ${page.promise.estimate}`),
      "span",
      "estimate",
      "badge sampled",
    );

  const rows = [...kind.inputRows(run), ...kind.resultRows(run).flat()];
  addTable(emptied("result-table"), kind.headings(run), rows, window.tokens(run));
  byId("result-note").textContent = [...remarksOn(view), window.note(run), kind.leftOut]
    .filter(Boolean)
    .join(" ");
}
