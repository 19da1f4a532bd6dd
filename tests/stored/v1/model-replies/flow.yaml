run_on: local
agents:
  chat: {llm: {model: m, base_url: "http://127.0.0.1:1/v1"}}
  messages: {llm: {model: m, base_url: "http://127.0.0.1:1/v1", api: messages}}
  responses: {llm: {model: m, base_url: "http://127.0.0.1:1/v1", api: responses}}
  cut: {llm: {model: m, base_url: "http://127.0.0.1:1/v1"}}
input: Go
steps:
  - {parallel: [chat, messages, responses, cut], max_workers: 1, on_failure: finish}
