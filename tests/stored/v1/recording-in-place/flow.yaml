run_on: inplace
sandbox: {project: .}
llm: {model: m, base_url: "http://127.0.0.1:1/v1"}
steps:
  - action: Write a note.
  - {action: Be refused., skip_on_failure: true}
