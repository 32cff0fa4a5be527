"""A graph written out so that it depends on no default, no `$name` and no other graph file."""

import os
from dataclasses import replace

from flowbss.wiring import graph_file
from flowbss.wiring.definition import Definition, Node, escaped, map_text
from flowbss.wiring.graph import Graph


def resolved_yaml(graph: Graph) -> str:
    """Subgraphs stay nested, as a block's seed derives from its whole name."""
    plan = graph.plan()
    blocks = {task.name: task.block for task in plan.tasks}

    def node(name: str, written: Node) -> Node:
        if name in plan.subgraphs:
            return Node(graph=resolved(plan.subgraphs[name], f"{name}."), wires=written.wires)
        # The command line can send a file anywhere, but a graph file only to the output folder.
        outside = set(filter(os.path.isabs, filter(None, blocks[name].output_paths())))
        params = map_text(
            blocks[name].model_dump(mode="json", warnings=False),
            lambda text: os.path.basename(text) if text in outside else text,
        )
        return replace(written, params=escaped(params))

    def resolved(level: Definition, prefix: str) -> Definition:
        nodes = {name: node(prefix + name, written) for name, written in level.nodes.items()}
        return replace(level, params={}, nodes=nodes, sweep={})

    return graph_file.dumps(resolved(graph.definition, ""))
