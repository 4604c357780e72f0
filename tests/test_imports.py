"""Rules about imports that the contracts in pyproject.toml cannot state."""

import grimp
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

LARGEST_CIRCLE = 5


@pytest.fixture(scope="module")
def imports():
    """Each pair of a module and one that it imports when it runs, even inside a function."""
    graph = grimp.build_graph("paddleshim", exclude_type_checking_imports=True, cache_dir=None)
    return {(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)}


def test_circles_of_imports_are_small(imports):
    modules = sorted({module for pair in imports for module in pair})
    edges = np.array([[(a, b) in imports for b in modules] for a in modules])
    count, labels = connected_components(edges, connection="strong")
    groups = [[] for _ in range(count)]
    for module, label in zip(modules, labels, strict=True):
        groups[label].append(module)
    assert [group for group in groups if len(group) > LARGEST_CIRCLE] == []


def test_private_modules_stay_within_their_public_package(imports):
    def trespasses(importer, imported):
        package, *path = imported.split(".")[1:] or [""]
        is_private = not package.startswith("_") and any(part.startswith("_") for part in path)
        return is_private and importer.split(".")[1:2] != [package]

    assert sorted(pair for pair in imports if trespasses(*pair)) == []
