# The turns that the agent of review.yaml plays back.
reviewer:
  - call: read_file
    args: {path: "{{prompt}}"}
  - say: "## {{prompt}}\n\nA scripted model can only quote it:\n\n```c\n{{result}}```\n"
