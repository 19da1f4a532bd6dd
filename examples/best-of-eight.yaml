# Tries eight fixes at once, each in a fork of the project, and keeps the one that
# passes the most tests. Try it in examples/sums. Then the winner's patch is
# `troupe diff last`, and another attempt's is `troupe diff last --item 1`.
# For a real model, add: --model gpt-6-luna
run_on: sandlock
llm: script:best-of-eight.script.yaml
sandbox:
  seed_from: .

agents:
  fixer:
    role: C Programmer
    instructions: Fix the code, never the tests.

steps:
  - loop:
      over: [the total, the first index, the last index, the types,
             the total and the first index, overflow, the signature, the comment]
      parallel: true
      workspace: private
      merge: best
      steps:
        - agent: fixer
          action: Make `make test` pass. Look first at {{item}}.
        # The last output is the score: the number of cases that pass.
        - run: cc -o sum_test sum.c sum_test.c && ./sum_test | grep -c ok || true
