# The turns that the agent of wide.yaml plays back. It sleeps, to be seen.
factorer:
  - call: execute_command
    args: {command: "factor {{prompt}} >> factors && sleep 0.$(({{prompt}} % 9))"}
  - say: Done.
