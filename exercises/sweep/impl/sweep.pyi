from collections.abc import Sequence

def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    """Return `(order, has_cycle)` for the whole graph, whether or not it has cycles.

    The nodes are 0 to len(fan_out) - 1, and `fan_out[a]` lists each b with an edge a -> b.
    Edges may repeat or lead from a node to itself, and the graph may be empty.

    returns        A tuple of a list of ints and a bool. A cycle never raises.
    complete       order holds every node once, also on a cycle that no root reaches.
                   (A root is a node that no edge leads to.)
    forward        If the edge a -> b lies on no cycle, a stands before b. That includes
                   edges into, out of and between cycles.
    grouped        Nodes that are connected when directions are ignored (a weakly
                   connected component) stand together, with no other node among them.
    cycle flag     has_cycle is True exactly when there is a cycle. A self-edge is one.
    deterministic  The same graph gives the same answer, whatever was sorted before.
    read-only      fan_out and its rows may be lists or tuples, and stay as they were.
    iterative      Stack depth does not grow with the graph. Raising the recursion limit
                   does not count.
    linear         O(nodes + edges): 30,000 nodes take less than 2 seconds of CPU.

    Up to you: which of the orders that keep these clauses you return, the algorithm,
    helpers, extra optional parameters, printing, and edges to nodes that do not exist.

    Example: the edges 3->0, 3->1, 0->2 and 1->2 are [[2], [2], [], [0, 1]].
    Both ([3, 0, 1, 2], False) and ([3, 1, 0, 2], False) are right.
    """
