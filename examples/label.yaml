# Labels each row of a table, with a record for each in labels.jsonl, and then
# sums the labels up in rounds. Run it in this folder, with an API key:
#
#   troupe label.yaml --limit 5 --max-cost 0.10    try it on the first rows
#   troupe label.yaml --reuse last                 after any edit, pay only for what changed
llm: gpt-6-luna
variables: {table: tickets.csv}

steps:
  - name: label
    action: "Label this support ticket: {{item.text}}"
    output_json:
      type: object
      properties:
        topic: {enum: [billing, bug, question]}
        urgent: {type: boolean}
      required: [topic, urgent]
      additionalProperties: false
    max_retries: 1
    output_variable: labels
    loop:
      from_csv: "{{table}}"
      parallel: true
      on_failure: continue
      max_failures: 20%
      results: labels.jsonl
  - name: tally
    action: "Count these labels by topic. A null is a ticket with no label. {{item | json}}"
    loop: {over: labels, batch: 500, parallel: true}
  - name: report
    action: Write three sentences for the support team from these counts.
