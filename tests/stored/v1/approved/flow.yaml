run_on: local
variables: {id: "{{uuid}}"}
steps:
  - approve: Go on?
  - run: echo {{id}} > id
  - run: "[ -e tried ] || { touch tried; exit 1; }; grep -c {{id}} id"
