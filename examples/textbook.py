"""A sample solution with the usual faults: the version that most tutorials show."""


def toposort(root, parents):
    order = []
    visited = set()

    def build(node):
        if node not in visited:
            visited.add(node)
            for parent in parents(node):
                build(parent)
            order.append(node)

    build(root)
    return order[::-1]
