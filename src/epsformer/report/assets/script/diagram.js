// The circuit: a row of buttons for each sublayer, from the input down, and curves for the edges.

const FEW_EDGES = 80; // more are drawn thinner
const CHIPS = 3; // variables named under a node
const PORTS = { q: -0.3, k: 0, v: 0.3 }; // where an edge meets a head, as a share of its width

class Diagram {
  constructor({ nodes, edges }, variables, choose) {
    Object.assign(this, { nodes, edges, chips: [] });
    const levels = [];
    this.boxes = nodes.map(({ name, level, attends, variables: own }, node) => {
      levels[level] ??= add(byId("levels"), "div", "", "level");
      const box = add(levels[level], "div", "", attends ? "node attends" : "node");
      addButton(box, name, () => choose({ node }), "name");
      for (const variable of own.slice(0, CHIPS)) {
        const chip = addButton(box, variables[variable].name, () => choose({ variable }), "variable");
        this.chips.push([variable, chip]);
      }
      if (own.length > CHIPS)
        addButton(box, `${whole(own.length - CHIPS)} more`, () => choose({ node }), "variable");
      return box;
    });
  }

  /** An edge to the next level runs straight down. A longer one bows out, to pass the nodes between. */
  curve([source, target, port], frame) {
    const [from, to] = [source, target].map((node) => this.boxes[node].getBoundingClientRect());
    const [x0, y0] = [from.left + from.width / 2 - frame.left, from.bottom - frame.top];
    const [x1, y1] = [to.left + to.width * (0.5 + (PORTS[port] ?? 0)) - frame.left, to.top - frame.top];
    const span = this.nodes[target].level - this.nodes[source].level;
    if (span < 2) return `M${x0} ${y0}C${x0} ${(y0 + y1) / 2} ${x1} ${(y0 + y1) / 2} ${x1} ${y1}`;
    const middle = frame.width / 2;
    const side = Math.abs(x0 + x1 - frame.width) > 2 ? Math.sign(x0 + x1 - frame.width) : source % 2 ? 1 : -1;
    const lane =
      middle + side * (middle - 4 - (0.12 * frame.width) / (1 + (span - 2) / 4) + 8 * (PORTS[port] ?? 0));
    const bend = 30;
    return `M${x0} ${y0}C${x0} ${y0 + bend * 0.6} ${lane} ${y0} ${lane} ${y0 + bend}V${y1 - bend}C${lane} ${y1} ${x1} ${y1 - bend * 0.6} ${x1} ${y1}`;
  }

  /** The edges, with those of the chosen node, or of the one that makes the chosen variable, in bold. */
  draw(chosen) {
    const isChosen = this.nodes.map(
      ({ variables }, node) => chosen?.node === node || variables.includes(chosen?.variable),
    );
    this.boxes.forEach((box, node) => box.classList.toggle("chosen", isChosen[node]));
    for (const [variable, chip] of this.chips)
      chip.setAttribute("aria-current", variable === chosen?.variable);
    const svg = emptied("edges");
    const frame = byId("levels").getBoundingClientRect();
    svg.setAttribute("viewBox", `0 0 ${frame.width} ${frame.height}`);
    svg.classList.toggle("dense", this.edges.length > FEW_EDGES);
    const curves = this.edges.map((edge) => this.curve(edge, frame));
    this.edges.forEach(([source, target, port], index) => {
      const state = !chosen ? "" : isChosen[source] || isChosen[target] ? "chosen" : "faint";
      addShape(svg, "path", { d: curves[index], class: `${port} ${state}` });
    });
  }
}
