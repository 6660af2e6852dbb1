"""A sample solution that lists each node as soon as the walk finds it."""


def toposort(root, parents):
    order, on_path, seen = [], set(), set()
    stack = [(root, False)]
    while stack:
        node, leaving = stack.pop()
        if leaving:
            on_path.remove(id(node))
        elif id(node) in on_path:
            raise ValueError("cycle")
        elif id(node) not in seen:
            seen.add(id(node))
            on_path.add(id(node))
            order.append(node)
            stack.append((node, True))
            stack += [(parent, False) for parent in list(parents(node))[::-1]]
    return order
