run_on: local
agents:
  writer: {role: Writer}
steps:
  - {run: exit 1, skip_on_failure: true}
  - agent: writer
    action: "echo {{item}} {{uuid}} | tee -a log"
    loop: {over: [a, b]}
  - {name: slow, run: "[ -e slept ] || { touch slept; sleep 5; }"}
  - {agent: writer, action: cat log, context: []}
