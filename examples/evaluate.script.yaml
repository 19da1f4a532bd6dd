# The turns that the agent of evaluate.yaml plays back, whatever its task.
solver:
  - call: write_file
    args: {path: answer, content: "42\n"}
  - say: I wrote the answer.
