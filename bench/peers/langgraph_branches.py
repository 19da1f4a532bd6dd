"""Prints the processor time that LangGraph takes to run COUNT empty branches.

There is no checkpointer, and no reducer to gather results: both would cost more.
"""

import sys
import time
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    count: int


def main(count: int) -> None:
    called: list[None] = []
    graph = StateGraph(State)
    graph.add_node("branch", lambda _: called.append(None))
    graph.add_conditional_edges(
        START, lambda state: [Send("branch", {}) for _ in range(state["count"])]
    )
    compiled = graph.compile()
    began = time.process_time()
    compiled.invoke({"count": count})
    used = time.process_time() - began
    if len(called) != count:
        sys.exit("LangGraph lost branches")
    print(used)


if __name__ == "__main__":
    main(int(sys.argv[1]))
