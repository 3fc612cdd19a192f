"""The package's modules form an acyclic import graph."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_modules_have_no_import_cycle():
    """The graph includes lazy imports, imports inside functions and those under `TYPE_CHECKING`."""
    graph = grimp.build_graph("fuzzysel", cache_dir=None)
    assert graph.direct_import_exists(importer="fuzzysel", imported="fuzzysel.api")  # a lazy import
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        cycle = reversed(error.args[1])
        pytest.fail(f"import cycle: {' -> '.join(cycle)}", pytrace=False)
