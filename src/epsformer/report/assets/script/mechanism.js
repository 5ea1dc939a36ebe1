// The panel beside the diagram: the patterns and the variables of whatever was clicked.

const FEW_HEADS = 16; // all of which are shown at once
const FEW_VARIABLES = 60;

class Mechanism {
  chosen = null; // {node} or {variable}, as indices

  constructor(view) {
    this.view = view;
    this.circuit = view.page.circuit;
    this.diagram =
      this.circuit && new Diagram(this.circuit, view.page.variables, (chosen) => this.choose(chosen));
  }

  choose(chosen) {
    this.chosen = chosen;
    this.refresh();
    byId("detail").scrollIntoView({ block: "nearest" });
  }

  refresh() {
    const { chosen } = this;
    const pane = emptied("detail");
    this.diagram?.draw(chosen);
    if (!chosen) return this.showHeads(pane);
    if ("node" in chosen) this.showNode(pane, this.circuit.nodes[chosen.node]);
    else this.showVariable(pane, chosen.variable);
    if (this.view.run.effects.size)
      addButton(add(pane, "p"), "Show every head", () => this.choose(null), "link");
  }

  showHeads(pane) {
    const { view } = this;
    const blocks = [...view.run.effects.keys()];
    if (!blocks.length)
      return add(pane, "p", "This model has no attention: it treats each token alone.", "aside");
    add(pane, "h3", "Attention");
    if (view.page.activeHeads > FEW_HEADS) return addPatternsAmong(pane, view, blocks);
    const all = add(pane, "div", "", "patterns");
    for (const block of blocks) addPatterns(all, view, block);
  }

  showNode(pane, { name, about, start, stop, attends, head, variables, helps }) {
    const { view } = this;
    add(pane, "h3", name, "name");
    if (head === null) add(pane, "p", about, "aside");
    const blocks = attends ? attendingIn(view.run, start, stop) : [];
    if (attends && !blocks.length) add(pane, "p", "The page has no room for this block's patterns.", "aside");
    else if (head !== null) addPatterns(add(pane, "div", "", "patterns"), view, start, head);
    else if (attends) addPatternsAmong(pane, view, blocks);
    this.addLinks(pane, "Computes", variables);
    this.addLinks(pane, "Works towards", helps);
  }

  addLinks(pane, label, variables) {
    if (!variables.length) return;
    const line = add(pane, "p", `${label} `, "links");
    for (const variable of variables.slice(0, FEW_VARIABLES)) {
      addButton(line, this.view.page.variables[variable].name, () => this.choose({ variable }), "variable");
    }
    if (variables.length > FEW_VARIABLES)
      add(line, "span", ` and ${whole(variables.length - FEW_VARIABLES)} more`);
  }

  showVariable(pane, index) {
    const { page, kind, run, window } = this.view;
    const { name, block, isMidway, size, parents } = page.variables[index];
    add(pane, "h3", name, "name");
    add(
      pane,
      "p",
      `Read from the stream ${block ? `after ${isMidway ? "the heads of " : ""}block ${whole(block - 1)}` : "before block 0"}, along ${counted(size, "direction")}.`,
      "aside",
    );
    const rows = variableRows(page, run, index, kind.first);
    if (rows.length)
      addTable(add(pane, "div"), kind.headings(run), [...kind.inputRows(run), ...rows], window.tokens(run));
    else add(pane, "p", "The page has no room for this variable's values.", "aside");
    this.addLinks(pane, "Made from", parents);
  }
}
