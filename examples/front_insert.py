"""A sample solution that is right, though slow: it passes with a note."""


def toposort(root, parents):
    order, active = [], {id(root): True}
    stack = [(root, iter(parents(root)))]
    while stack:
        for parent in stack[-1][1]:
            if active.get(id(parent)):
                raise ValueError("cycle")
            if id(parent) not in active:
                active[id(parent)] = True
                stack.append((parent, iter(parents(parent))))
                break
        else:
            node, _ = stack.pop()
            active[id(node)] = False
            order.insert(0, node)
    return order
