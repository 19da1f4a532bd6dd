# One agent writes a file in a Docker container, and another finds it there.
run_on: docker

agents:
  author:
    role: Author
  critic:
    role: Critic

steps:
  - agent: author
    action: Write a two-line poem about the sea to /workspace/poem.txt.
  - agent: critic
    action: Read /workspace/poem.txt and quote it.
