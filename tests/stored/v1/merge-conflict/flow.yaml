run_on: local
sandbox: {seed_from: project, files: {given: "given\n"}}
steps:
  - run: echo before >> log
  - workspace: private
    parallel:
      - run: echo left > both; sed -i 1s/.*/first/ lines; rm -r old; chmod 750 tool; echo left
      - run: echo right > both; sed -i 9s/.*/last/ lines; ln -s lines link; mkdir -m 700 empty; printf '\0\377' > binary; echo right
  - run: echo {{parallel_outputs}} $(cat both)
