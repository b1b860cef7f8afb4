"""Cuts a trace into stages, and runs them.

A tensor that the method keeps or returns ends a stage if another depends on it. It is then on the
way from the inputs to that one, as in PyG, and its own gradient can be asked for.
"""

from typing import Any

from torch import Tensor
from torch.nn import Module
from torch.utils._pytree import tree_leaves

from gnnc.torch.fusion.guards import Guards
from gnnc.torch.fusion.recording import Node, Unfusable, aten, in_order
from gnnc.torch.fusion.stages import Stage, is_random
from gnnc.torch.fusion.steps import Steps, fill
from gnnc.torch.fusion.tracing import Trace


def _cuts(visible: list[Node], roots: list[Node]) -> list[Node]:
    """In order. Two stages cannot draw the same random numbers, so those may be cuts too."""
    nodes = list(in_order(roots))
    read = {operand for node in nodes for operand in node.operands}
    cuts = {each for each in visible if each in read and each.op and each.dtype.is_floating_point}
    needs = [set(in_order([each], cuts - {each})) for each in cuts] + [set(in_order(roots, cuts))]
    cuts |= {n for n in nodes if is_random(n) and sum(n in each for each in needs) > 1}
    return [each for each in nodes if each in cuts]


class Plan:
    """Raises Unfusable if its programs would have no work on the edges."""

    def __init__(
        self, layer: Module, trace: Trace, guards: Guards, signature: tuple[Any, ...]
    ) -> None:
        if len(signature[2]) == 1:
            raise Unfusable("nothing gives it the number of nodes")
        paths = {id(module): path for path, module in layer.named_modules()}

        def name(node: Node) -> str:
            if isinstance(node.leaf, int):
                return trace.names[node.leaf]
            module, own = guards.owners.get(id(node.leaf), (None, node.name or "constant"))
            return f"{paths.get(id(module), '')}.{own}"

        self.updates = trace.updates
        self._steps = steps = Steps(len(trace.names), guards.owners)
        # The backward pass may read what a buffer held before this call changed it.
        targets = [steps.give(leaf) for leaf, _ in trace.changes]
        for (leaf, _), target in zip(trace.changes, targets):
            steps.places[leaf] = steps.add(aten.clone.default, target)

        results = [each for each in tree_leaves(trace.result) if isinstance(each, Node)]
        kept, last = [node for _, _, node in trace.attributes], [node for _, node in trace.changes]
        cuts = _cuts([*results, *kept], [*results, *kept, *last])
        stages = [Stage(steps, signature, name, set(cuts[:n])) for n in range(len(cuts) + 1)]
        texts = [stage.add([cut], []) for stage, cut in zip(stages, cuts)]
        self.texts = [each for each in (*texts, stages[-1].add(results, [*kept, *last])) if each]
        if not any("  over " in each for each in self.texts):
            refusals = (each.refusal for each in stages if each.refusal)
            raise next(refusals, Unfusable("it does no work on edges"))

        self._result = steps.form(trace.result)
        self._attributes = [
            (module, key, steps.give(node)) for module, key, node in trace.attributes
        ]
        self._changes = [(target, steps.give(node)) for target, node in zip(targets, last)]
        # The nodes lead to the tensors that were traced.
        steps.places.clear()

    def run(self, tensors: list[Tensor], rows: dict[str, Any]) -> Any:
        held = self._steps.run(tensors, rows)
        for module, name, value in self._attributes:
            setattr(module, name, held[value.place])
        for target, value in self._changes:
            held[target.place].copy_(held[value.place].detach())
        return fill(self._result, held, rows)
