# Fixes a copy of the launch directory until `make test` passes. Try it in
# examples/sums, then print the patch with: troupe diff last
# For a real model, add: --model gpt-6-luna
run_on: sandlock
llm: script:fix.script.yaml
sandbox:
  seed_from: .

agents:
  fixer:
    role: C Programmer
    instructions: Fix the code, never the tests.

steps:
  - agent: fixer
    action: Make `make test` pass.
    repeat: {until_run: make test, max_iterations: 5}
