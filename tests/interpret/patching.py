"""Path patching in a plain forward pass, in which every node has an input of its own."""

import numpy as np


class Network:
    """``nodes`` has (name, time, ports, function of one stream for each port), input first."""

    def __init__(self, model):
        self.w = w = model.weights
        readout = np.eye(model.outputs, w.width) if w.unembed is None else w.unembed
        self.nodes, self.ranges = [("input", -1, (), None)], {}
        layers = w.attn_block.tolist()
        for block in range(w.depth):
            for head in range(w.heads if block in layers else 0):
                own = layers.index(block), slice(head * w.head_size, (head + 1) * w.head_size)
                name, ports = f"a{block}.h{head}", ("<q>", "<k>", "<v>")
                self.nodes.append((name, 2 * block, ports, self._head(own)))
                self.ranges[name] = w.w_o[own]
            self.nodes.append((f"m{block}", 2 * block + 1, ("",), self._units(block)))
            self.ranges[f"m{block}"] = np.vstack([w.w_2[block].T, w.b_2[block]])
        start = int(w.embed is not None)  # whose output means nothing
        self.nodes.append(("logits", 2 * w.depth, ("",), lambda z: z[:, start:] @ readout.T))
        entry = np.eye(model.features, w.width) if w.embed is None else w.embed
        self.ranges["input"] = np.vstack([entry, w.pos])

    def _head(self, own):
        w = self.w

        def head(q, k, v):
            scores = (q @ w.w_q[own].T + w.b_q[own]) @ (k @ w.w_k[own].T).swapaxes(1, 2)
            if w.causal:
                scores = np.where(np.tri(q.shape[1], dtype=bool), scores, -np.inf)
            shares = np.exp(scores - scores.max(axis=2, keepdims=True))
            return shares / shares.sum(axis=2, keepdims=True) @ (v @ w.w_v[own].T) @ w.w_o[own]

        return head

    def _units(self, b):
        w = self.w
        return lambda z: np.maximum(z @ w.w_1[b].T + w.b_1[b], 0) @ w.w_2[b].T + w.b_2[b]

    def embed(self, x):
        if self.w.embed is not None:
            return self.w.embed[x] + self.w.pos[: x.shape[1]]
        return (
            np.pad(x, [(0, 0), (0, 0), (0, self.w.width - x.shape[2])]) + self.w.pos[: x.shape[1]]
        )

    def run(self, x, corrupt=None, edges=()):
        """Each node's output. Along ``edges`` go the outputs in ``corrupt`` instead."""
        sources = {}
        for edge in edges:
            source, target = edge.split("->")
            sources.setdefault(target, []).append(source)
        outputs = {"input": self.embed(x)}
        stream = written = outputs["input"]
        now = -1
        for name, time, ports, function in self.nodes[1:]:
            stream, now = written if time > now else stream, time
            changes = [
                sum(corrupt[s] - outputs[s] for s in sources.get(name + port, ()) if s in outputs)
                for port in ports
            ]
            outputs[name] = function(*(stream + change for change in changes))
            written = written if name == "logits" else written + outputs[name]
        return outputs

    def disturbed(self, outputs, rng, size=1.0):
        """Each node's output, plus a random mixture of the vectors that it can write."""
        shape = outputs["input"].shape[:2]
        return {
            name: outputs[name] + size * rng.normal(size=(*shape, len(vectors))) @ vectors
            for name, vectors in self.ranges.items()
        }
