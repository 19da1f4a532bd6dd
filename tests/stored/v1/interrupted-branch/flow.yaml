run_on: local
sandbox: {files: {base: "base\n"}}
steps:
  - workspace: private
    max_workers: 1
    parallel:
      - run: echo closed >> closed
      - run: echo open >> open; [ -e slept ] || { touch slept; sleep 600; }
  - run: cat base closed open
