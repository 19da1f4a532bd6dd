# Eight agents write into one sandbox at once, and a ninth reads what they wrote.
# The model is scripted, so this needs no key. The tools really run.
# For a real model, add: --model gpt-6-luna
run_on: local
llm: script:fan-out.script.yaml

agents:
  factorer:
    role: Number Theorist
    instructions: >
      You are given a number. Use the shell to save its prime factors in
      /workspace/NUMBER.txt, then say that you have.
  reporter:
    role: Reporter

steps:
  - name: factor
    agent: factorer
    action: "{{item}}"
    loop:
      over: [97, 360, 1001, 2027, 4096, 65535, 999983, 1234567]
      parallel: true
  - agent: reporter
    action: Read every file in /workspace and report what they say.
    context: []
