"""The floor of each solver: the time of its matrix products alone, beside the whole call.

Run ``python benchmarks/floors.py``. Each call is first timed as users make it. The package is then
imported again with every ``a @ b`` in it rewritten, and the call is repeated, to the same result.
Each product is timed as it comes, on its real operands: the best of three, on one thread, with the
operands in cache and the output allocated. The floor is the sum.

So it is the floor of this algorithm on this input, and a low estimate of it: factorisations,
``einsum`` and all elementwise work count as overhead. Another algorithm might need fewer products.
"""

import ast
import importlib
import sys
import time
from functools import partial
from importlib.machinery import PathFinder, SourceFileLoader

import numpy as np
from threadpoolctl import threadpool_limits
from timing import timed

seconds_by_product: list[float] = []


def timed_product(left, right):
    result = left @ right
    out = np.empty_like(result)
    best = np.inf
    for _ in range(3):
        start = time.perf_counter()
        np.matmul(left, right, out=out)
        best = min(best, time.perf_counter() - start)
    seconds_by_product.append(best)
    return result


class Rewriter(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult):
            return node
        return ast.Call(ast.Name("timed_product", ast.Load()), [node.left, node.right], [])


class TimingLoader(SourceFileLoader):
    """Imports the package with its products timed."""

    @classmethod
    def find_spec(cls, name, path, target=None):
        spec = PathFinder.find_spec(name, path) if name.startswith("workbench.") else None
        if spec:
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module):
        tree = ast.fix_missing_locations(Rewriter().visit(ast.parse(self.get_source(self.name))))
        module.timed_product = timed_product
        exec(compile(tree, self.path, "exec"), vars(module))


def calls():
    wb, rng = importlib.import_module("workbench"), np.random.default_rng(11)
    truth = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 1000))
    sd = 0.1 + np.exp(rng.normal(size=truth.shape))
    wide = wb.dataset(rng.normal(truth, sd), sd=sd)
    few = wb.simulate.few_samples(3, n_samples=50, n_features=200, seed=5)
    mixtures = rng.uniform(size=(200, 20)) @ rng.exponential(size=(20, 5000))
    mixed = wb.dataset(rng.normal(mixtures, 0.01))
    return {
        "MLPCA, 200 × 1,000, rank 5": partial(wb.mlpca, wide, 5),
        "pursuit, 50 × 200, γ = 0.2, 1,000 starts": partial(
            wb.projection_pursuit, few, gamma=0.2, starts=1000
        ),
        "JADE, 200 × 5,000, 20 sources": partial(wb.ica, mixed, 20),
    }


def main():
    plain = {name: timed(call, repeats=7) for name, call in calls().items()}
    for name in [name for name in sys.modules if name.split(".")[0] == "workbench"]:
        del sys.modules[name]
    sys.meta_path.insert(0, TimingLoader)
    for name, call in calls().items():
        seconds_by_product.clear()
        whole, result = plain[name]
        np.testing.assert_allclose(call()["scores"], result["scores"], atol=1e-9)
        floor = sum(seconds_by_product)
        print(
            f"{name}: {len(seconds_by_product):,} products take {1e3 * floor:.1f} ms, and the call "
            f"{1e3 * whole:.1f} ms: {whole / floor:.1f} times the floor"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
