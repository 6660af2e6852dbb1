from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    """Return the order in which reverse-mode autodiff visits the graph behind `root`.

    `parents(node)` gives the inputs that `node` was computed from.

    complete         A list that starts at root and holds every reachable object once.
    valid            Every node stands before each of its parents.
    fixed order      Exactly the reversed depth-first post-order, parents taken as yielded.
                     Float addition is not associative, so another order changes gradients.
    identity         Nodes are told apart by id(). They may be any object, and are never
                     hashed, compared or tested for truth.
    once             parents is called once per node. It may return any iterable, even
                     one that can be read only once.
    iterative        Stack depth does not grow with the graph: 100,001 nodes in a chain work.
    linear           O(nodes + edges).
    cycles           ValueError (or a subclass) exactly when a cycle is reachable.
    no side effects  Nodes and parent lists stay untouched, nothing carries over between
                     calls, and an exception from parents propagates.

    Up to you: the error's text, the order of the parents calls, how early a cycle is
    noticed, helpers, extra optional parameters, printing.

    Example: L = x*y + (x + c) is the graph L:[m,s] m:[x,y] s:[x,c].
    Its order is [L, s, c, m, y, x].
    """
