"""Counting the floating-point operations of an update, from outside the adapter."""

import ast
import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType, ModuleType
from unittest.mock import patch

import numpy as np

from kgwatch.adaptation import adapter, evidence, graph_edit, guard, site, words
from kgwatch.inference.bundle import Bundle

# By the shape (m, n) of the matrix, as in Golub and Van Loan's tables.
_FACTORISATIONS = {
    "qr": lambda m, n: 4 * m * n * n,
    "eigh": lambda m, n: 9 * n**3,
    "solve": lambda m, n: 2 * n**3 // 3,
    "pinv": lambda m, n: 6 * max(m, n) * min(m, n) ** 2,
}


class _CountProducts(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult):
            return node
        return ast.Call(ast.Name("counted_product", ast.Load()), [node.left, node.right], [])


def _functions(module: ModuleType) -> Iterator:
    for item in vars(module).values():
        if getattr(item, "__module__", None) == module.__name__:
            members = vars(item).values() if inspect.isclass(item) else [item]
            yield from filter(inspect.isfunction, members)


def _by_name(code: CodeType) -> dict[str, CodeType]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return {code.co_qualname: code} | {k: v for own in inner for k, v in _by_name(own).items()}


@contextmanager
def counting(bundle: Bundle) -> Iterator[list[int]]:
    """Gives a list that gains the cost of each matrix product, factorisation and network call."""
    costs: list[int] = []

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        result = left @ right
        costs.append(2 * np.size(result) * left.shape[-1])
        return result

    def counted(function, cost):
        return lambda *arguments: costs.append(cost(*arguments)) or function(*arguments)

    def network(features, windows, concepts, edge_weights) -> int:
        return 2 * len(features) * (concepts.size + len(edge_weights)) + 8 * windows.size

    with ExitStack() as stack:
        stack.enter_context(patch.object(bundle, "forward", counted(bundle.forward, network)))
        for name, cost in _FACTORISATIONS.items():
            function = counted(getattr(np.linalg, name), lambda a, *_, cost=cost: cost(*a.shape))
            stack.enter_context(patch.object(np.linalg, name, function))
        for module in (adapter, evidence, graph_edit, guard, site, words):
            tree = _CountProducts().visit(ast.parse(inspect.getsource(module)))
            codes = _by_name(compile(ast.fix_missing_locations(tree), module.__name__, "exec"))
            stack.enter_context(patch.object(module, "counted_product", product, create=True))
            for function in _functions(module):
                stack.callback(setattr, function, "__code__", function.__code__)
                function.__code__ = codes[function.__qualname__]
        yield costs
