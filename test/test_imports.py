"""What `lint-imports` leaves out: circles through imports that only a type checker follows."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("yoro_ros", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # It raises an error at a circle.
    assert order.index("yoro_ros.grounding.grounder") < order.index("yoro_ros.pipeline.stream")
