// Reads the page's data, and shows each input that the reader enters.

/** A large model is stored deflated, in base 64. */
async function inflated(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

class View {
  constructor(page, stored) {
    this.page = page;
    this.model = new (!page.isLive ? RecordedModel : page.tokens ? LiveTokens : LiveModel)(page, stored);
    this.kind = page.tokens ? new Tokens(page, this.model) : new Numbers(page);
    this.mesh = page.region?.mesh ? new Mesh(page.region, page.positions) : null;
    this.nameOf = rowNamer(this.model.labels);
    this.window = new TokenWindow(this.kind);
    this.stepper = new Stepper(this);
    this.mechanism = byId("mechanism") && new Mechanism(this);
    this.enter(this.model.opening());
    if (this.model.isLive) this.openInput();
    let { clientWidth: width } = document.body;
    addEventListener("resize", () => {
      if (width !== document.body.clientWidth) this.draw();
      width = document.body.clientWidth;
    });
  }

  openInput() {
    const field = byId("input");
    field.value = this.kind.write(this.run.x);
    byId("hint").textContent = this.kind.hint;
    for (const control of byId("controls").querySelectorAll("input, button")) control.disabled = false;
    // There is no form, since a notebook's sandbox would not let it be submitted.
    field.addEventListener(
      "keydown",
      ({ key, isComposing }) => key === "Enter" && !isComposing && this.submit(),
    );
    byId("go").addEventListener("click", () => this.submit());
    byId("random").addEventListener("click", () =>
      this.submit(() => this.kind.random(this.model, this.run.x.length)),
    );
    byId("one-token")?.addEventListener("click", () => this.submit(() => this.generate(1)));
    byId("generate")?.addEventListener("click", () => this.submit(() => this.generate(Infinity)));
  }

  /** What is in the field, and the model's next tokens. */
  generate(count) {
    const prompt = this.kind.read(byId("input").value);
    const { made, end } = this.model.generate(prompt, count);
    const line = byId("generated");
    line.append(`Generated ${counted(made.length, "token")}${made.length ? ": " : ""}`);
    add(line, "code", this.kind.write(made));
    line.append(`. ${end}`);
    return [...prompt, ...made];
  }

  /** Run what is in the field, or what `make` gives. Bad input leaves the last result standing. */
  submit(make = null) {
    const field = byId("input");
    let problem = "";
    emptied("generated");
    try {
      const x = make ? make() : this.kind.read(field.value);
      if (make) field.value = this.kind.write(x);
      this.enter(this.model.run(x));
    } catch (error) {
      if (!(error instanceof BadInput)) throw error;
      problem = error.message;
    }
    byId("input-error").textContent = problem;
    byId("result").classList.toggle("stale", Boolean(problem));
    field.setAttribute("aria-invalid", Boolean(problem));
  }

  enter(run) {
    this.run = run;
    this.verdict = verdictOn(this.page, this.mesh, run);
    this.window.start = 0;
    this.window.addChoice(emptied("window"), run, () => this.draw());
    this.draw();
  }

  draw() {
    showResult(this);
    if (this.mesh) showPlane(this);
    if (this.page.moves) new Walk(this).show();
    this.stepper.refresh();
    this.mechanism?.refresh();
  }
}

let view;
(async () => {
  const [page, stored] = ["data", "model"].map((id) => JSON.parse(byId(id).textContent));
  view = new View(page, typeof stored === "string" ? await inflated(stored) : stored);
  document.body.classList.add("ready");
})();
