# A thousand agents, 64 at a time, in one sandbox: a run to watch on a terminal.
# The model is scripted, so this needs no key. For more, add: --var count=100000
run_on: local
llm: script:wide.script.yaml
variables: {count: 1000}

agents:
  factorer:
    role: Number Theorist
    instructions: You are given a number. Add its prime factors to /workspace/factors.

steps:
  - name: list
    run: seq {{count}}
    output_variable: numbers
  - name: factor
    agent: factorer
    action: "{{item}}"
    loop: {lines: numbers, parallel: true, max_workers: 64}
  - name: count
    run: echo "$(awk 'NF == 2' factors | wc -l) primes"
