// Moving through the model, a stage or a block at a time.

class Stepper {
  stop = 0; // how many blocks have run

  constructor(view) {
    this.view = view;
    this.stages = view.page.stages;
    this.stages.forEach((stage, index) => this.addStage(stage, index));
    byId("fine").parentNode.hidden = !view.model.isLive;
    byId("fine").addEventListener("change", () => this.showStage(this.stageIndex));
    byId("raw")?.addEventListener("toggle", () => this.refresh());
    byId("back").addEventListener("click", () => this.move(-1));
    byId("next").addEventListener("click", () => this.move(1));
    document.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const isTaken =
        event.altKey || event.metaKey || event.ctrlKey || event.target.matches("select, input:not(#fine)");
      if (direction && !isTaken) this.move(direction);
    });
  }

  addStage({ name, start, stop, layers }, index) {
    const attends = layers ? "attends" : "";
    const item = addButton(add(byId("stages"), "li"), "", () => this.showStage(index));
    add(item, "span", "", `key ${attends}`);
    add(item, "span", name, "name");
    add(item, "span", index ? whole(stop - start) : "", "aside");
    const piece = index && addButton(byId("map"), "", () => this.showStage(index), attends);
    if (piece) {
      Object.assign(piece, { tabIndex: -1 }).style.flexGrow = stop - start;
      add(piece, "span", name);
    }
    for (const button of [item, piece].filter(Boolean)) {
      button.dataset.step = index;
      button.title = `${name} (${blocksText(start, stop)})`;
    }
  }

  get stageIndex() {
    return this.stages.findIndex((stage) => stage.stop >= this.stop);
  }

  get step() {
    const { start, stop } = this.stages[this.stageIndex];
    return byId("fine").checked ? { start: Math.max(0, this.stop - 1), stop: this.stop } : { start, stop };
  }

  showStage(index) {
    const { start, stop } = this.stages[index];
    this.stop = byId("fine").checked ? Math.min(stop, start + 1) : stop;
    this.show();
  }

  move(direction) {
    const stop = byId("fine").checked
      ? this.stop + direction
      : this.stages[this.stageIndex + direction]?.stop;
    if (!(stop >= 0 && stop <= this.view.page.depth)) return;
    this.stop = stop;
    this.show();
  }

  /** After a new run or a new width. A name on the map is shown whole or not at all. */
  refresh() {
    byId("view").style.minHeight = "";
    for (const name of document.querySelectorAll("#map span"))
      name.style.visibility = name.scrollWidth > name.clientWidth ? "hidden" : "";
    this.show();
  }

  show() {
    const { view, step, stageIndex } = this;
    const stage = this.stages[stageIndex];
    byId("step-name").textContent = stage.name;
    byId("step-place").textContent = blocksText(step.start, step.stop);
    byId("step-purpose").textContent = stage.purpose;
    // A button that is really disabled would lose the focus.
    byId("back").setAttribute("aria-disabled", step.stop === 0);
    byId("next").setAttribute("aria-disabled", step.stop === view.page.depth);
    for (const button of document.querySelectorAll("[data-step]")) {
      button.setAttribute("aria-current", Number(button.dataset.step) === stageIndex);
    }
    if (view.kind.decodedRows) showDecoded(view, step);
    if (byId("raw")?.open ?? true) showStream(view, step);
    const [pane, blocks] = [emptied("attention"), attendingIn(view.run, step.start, step.stop)];
    if (blocks.length) {
      add(pane, "h4", "Attention: each row reads the columns");
      addPatternsAmong(pane, view, blocks);
    }
    // If the view shrank, the page could scroll, and move the buttons from under a finger.
    byId("view").style.minHeight = `${byId("view").offsetHeight}px`;
    const list = byId("stages");
    const item = list.children[stageIndex];
    list.scrollTop = item.offsetTop - Math.max(0, list.clientHeight - item.offsetHeight) / 2;
  }
}
