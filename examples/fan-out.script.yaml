# The turns that each agent of fan-out.yaml plays back.
factorer:
  - call: execute_command
    args: {command: "factor {{prompt}} > /workspace/{{prompt}}.txt"}
  - say: Saved the factors of {{prompt}}.
reporter:
  - call: execute_command
    args: {command: "sort -n *.txt | head -c -1"}
  - say: "{{result}}"
