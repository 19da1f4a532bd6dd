# Runs each task of tasks.jsonl in an image of its own. A line looks like:
#   {"id": "greet", "image": "tasks/greet:1", "task": "Write 42 to the file answer."}
# An image has its project in /testbed, with a script `check` that grades it.
# The scores land in scores.jsonl, and `troupe diff last --item 0` is the first patch.
# For a real model, add: --model gpt-6-luna
run_on: docker
llm: script:evaluate.script.yaml

agents:
  solver:
    role: Software Engineer

steps:
  - loop:
      from_jsonl: tasks.jsonl
      parallel: true
      on_failure: continue
      results: scores.jsonl
      sandbox:
        image: "{{item.image}}"
        workdir: /testbed
        network: false
      steps:
        - agent: solver
          action: "{{item.task}}"
        - run: if sh ./check >&2; then echo 1; else echo 0; fi
