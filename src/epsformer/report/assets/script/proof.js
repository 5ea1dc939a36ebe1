// A proof model's four moves on the current input. Numbers and captions follow the stream itself.

const PROOF_TOKENS = 8;
const LOOKUP_CAPTIONS = {
  plain: [
    "The table holds f at the centre of the cell",
    "The output differs from the true value by as much as f changes between the centre and the input.",
  ],
  tie: [
    "Two tokens share a cell, so the detector gives 0",
    "This input is in the excluded set, and its output need not be near the true value. The proof accepts that: such cells take up less and less of K as the mesh gets finer, and so does their share of the integral.",
  ],
  strip: [
    "On a strip, a code may miss its block",
    "This input is in the excluded set. Only the final clamp limits its output, and the strips are so thin that the integral hardly notices.",
  ],
  edge: [
    "The edge of K may cut this cell",
    "This input is in the excluded set. The whole cell gets f at one point of K, or 0 if none was found.",
  ],
  rim: [
    "The input is just outside K",
    "It is in the excluded set: the model need not be 0 this close to the edge.",
  ],
  zero: ["Outside K, the output is 0", "The theorem takes f to be 0 there."],
  none: ["Outside K, nothing is promised", "The output need not be near the function's value."],
};

class Walk extends ProofReadings {
  example(id, run, caption, rows, remark = "") {
    const pane = add(byId(id), "div", "", "example");
    add(pane, "h4", caption);
    addTable(pane, this.kind.headings(run), rows, range(Math.min(run.held, PROOF_TOKENS)));
    if (remark) add(pane, "p", remark, "aside");
  }

  quantise(run) {
    const rows = [
      ...this.kind.inputRows(run).slice(0, PROOF_ROWS),
      ...this.state(run, this.cuts.filter, "quantised"),
    ];
    const hasSentinel = !this.page.positions && this.floats(run, this.cuts.filter).some((z) => z < -1);
    let caption = `Each number moves to the start of its cell, a multiple of 1/${this.mesh.size}`;
    if (run.standing === "box")
      caption = hasSentinel ? "A number outside the box becomes the sentinel" : "A number is outside the box";
    else if (this.verdict.excluded?.kind === "strip")
      caption = `Token ${this.verdict.excluded.token} is on a strip, where it may stop between two stairs`;
    this.example("move-quantise", run, caption, rows);
  }

  filter(run, subject) {
    const [before, after] = [this.cuts.filter, this.cuts.sweep].map((cut) => this.floats(run, cut));
    let caption = `${subject} is on a ramp, so it neither passes nor is erased`;
    if (before.every((z, entry) => Math.abs(z - after[entry]) < 1e-6)) caption = `${subject} passes`;
    else if (this.isErased(run)) caption = `${subject} holds a sentinel, and is erased`;
    this.example("move-filter", run, caption, [
      ...this.state(run, this.cuts.filter, "before"),
      ...this.state(run, this.cuts.sweep, "after"),
    ]);
  }

  context(run, caption) {
    const { sweep, shift, detect } = this.cuts;
    const sweeps = this.changes(run, sweep, shift)
      .slice(0, PROOF_TOKENS)
      .map(({ block, tokens }) => ({
        ...this.codes(
          run,
          block + 1,
          `block ${whole(block)} moves token${tokens.length > 1 ? "s" : ""} ${tokens.join(", ")}`,
        ),
        kind: "changed",
      }));
    const cells = this.codes(run, sweep, "cell number");
    const isTied = new Set(cells.texts).size < cells.texts.length;
    let remark = isTied
      ? "Tokens in one cell are swept together, so their codes stay below all valid ones."
      : "";
    if (this.isErased(run)) remark = "The filter left every token at 0, which gives no valid code.";
    this.example(
      "move-context",
      run,
      caption,
      [cells, ...sweeps, this.codes(run, detect, "code, after the last head")],
      remark,
    );
  }

  lookup(run) {
    const { excluded } = this.verdict;
    const isPlain = run.standing === "inside" && !excluded;
    const [caption, remark] =
      LOOKUP_CAPTIONS[
        excluded?.kind ?? (isPlain ? "plain" : this.page.promise.zeroOutside ? "zero" : "none")
      ];
    const results = this.kind.resultRows(run).slice(0, PROOF_ROWS).flat();
    this.example(
      "move-lookup",
      run,
      caption,
      [this.codes(run, this.cuts.detect, "code"), ...(isPlain ? this.tableRows(run) : []), ...results],
      remark,
    );
  }

  show() {
    const { page, run } = this;
    for (const move of ["quantise", "filter", "context", "lookup"]) emptied(`move-${move}`);
    this.quantise(run);
    if (!page.positions) {
      this.filter(run, "The sample");
      if (run.standing !== "box")
        this.filter(
          this.variant("outside", 0, this.cuts.outside),
          "With token 0 outside the box, the sample",
        );
    }
    this.context(run, "The sample");
    if (run.tokens > 1 && run.standing !== "box")
      this.context(this.variant("moved", run.tokens - 1, this.freeCentre()), "With the last token moved");
    this.lookup(run);
  }
}
