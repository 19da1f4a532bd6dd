# Three writers work at once in one sandbox, and an editor finds their files there.
# Run it with: troupe troupe.yaml
name: starter

# Where tools run. `troupe doctor` lists what else works here, such as docker.
run_on: PROVIDER

# A scripted model needs no key, and the tools that it calls really run. For a
# real one, set its key and write its name here, such as: gpt-6-luna
llm: script:troupe.script

agents:
  writer:
    role: Writer
    instructions: You are given a topic. Write one sentence on it to /workspace/TOPIC.txt.
  editor:
    role: Editor

steps:
  - name: write
    agent: writer
    action: "{{item}}"
    loop: {over: [actors, sandboxes, teardown], parallel: true}
  - name: count
    run: wc -w *.txt
  - name: edit
    agent: editor
    action: Read the files in /workspace and join them into one text.
