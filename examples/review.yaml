# Reviews every C file of the launch directory at once, and leaves one report in
# artifacts/. Try it in examples/sums. For a real model, add: --model gpt-6-luna
run_on: sandlock
llm: script:review.script.yaml
sandbox:
  seed_from: .
  collect: [report.md]

agents:
  reviewer:
    role: Code Reviewer
    instructions: You are given a file's path. Review it briefly, under a heading.
    workspace_tools: [read_file, list_files]

steps:
  - agent: reviewer
    action: "{{item}}"
    loop: {glob: "**/*.c", parallel: true}
  - tool: write_file
    args: {path: report.md, content: "{{previous_output}}"}
