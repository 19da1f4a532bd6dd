run_on: docker
sandbox: {seed_from: project, env: {A_TOKEN: "${A_TOKEN}", B_TOKEN: written-in-the-file}}
agents: {writer: {}, loner: {compute: local}, slow: {max_iter: 2}}
steps:
  - {name: id, run: "echo id >> log; echo {{uuid}}", output_file: troupe-stored-output}
  - {name: secret, run: "echo secret >> log; echo $A_TOKEN $B_TOKEN"}
  - {run: "echo skipped >> log; false", skip_on_failure: true}
  - {run: "echo retried >> log; test $(grep -c retried log) = 2", max_retries: 1, retry_delay: 0}
  - {name: judged, agent: writer, action: Write, guardrail: It must be short.}
  - {agent: loner, action: Write}
  - {tool: execute_command, args: {command: echo tool >> log}}
  - approve: Go on?
  - {loop: {from_file: items.txt}, run: "echo item-{{item}} >> log"}
  - {loop: {glob: "*.txt"}, run: "echo glob-{{item}} >> log; touch later.txt"}
  - include: inner.yaml
  - route: {included: [run: echo routed >> log]}
  - if: {condition: "{{word}} == given", then: [run: echo then >> log]}
  - {workspace: private, parallel: [run: echo merged >> log]}
  - max_workers: 1
    on_failure: finish
    parallel:
      - {agent: slow, action: Work}
      - {run: echo round >> log, repeat: {until_run: "test $(grep -c round log) = 5", max_iterations: 2}}
  - {name: own, agent: loner, action: Read}
  - run: echo {{input}} {{word}} $FROM_DEFAULTS {{id_output}} {{secret_output}} {{judged_output}} {{own_output}}
