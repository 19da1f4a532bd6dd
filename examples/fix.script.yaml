# The turns that the agent of fix.yaml plays back: one bug in each round.
fixer:
  - call: str_replace
    args: {path: sum.c, old_str: "total = 1", new_str: "total = 0"}
  - say: The sum began at 1.
  - call: str_replace
    args: {path: sum.c, old_str: "at = 1", new_str: "at = 0"}
  - say: The first number was skipped.
