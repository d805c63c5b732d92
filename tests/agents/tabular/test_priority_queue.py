from hypothesis import given, settings
from hypothesis import strategies as st

from valuelab.agents.tabular.priority_queue import PriorityQueue


@settings(derandomize=True, deadline=None)
@given(st.lists(st.none() | st.tuples(st.integers(0, 15), st.integers(0, 20)), min_size=20, max_size=80))
def test_it_behaves_like_a_dictionary_searched_for_its_largest_value(operations):
    queue, reference = PriorityQueue.of(16), {}
    for operation in [*operations, *[None] * 16]:
        if operation:
            item, priority = operation
            queue.offer(item, priority)
            if priority > reference.get(item, 0):
                reference[item] = priority
        elif reference:
            top = max(reference.values())
            assert reference.pop(queue.pop()) == top
        assert queue.length[0] == len(reference)
