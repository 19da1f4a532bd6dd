# The turns that the agent of best-of-eight.yaml plays back. It mends only what its
# prompt points at.
fixer:
  - call: execute_command
    args:
      command: |
        case '{{prompt}}' in *'the total'*) sed -i 's/total = 1/total = 0/' sum.c ;; esac
        case '{{prompt}}' in *'first index'*) sed -i 's/at = 1/at = 0/' sum.c ;; esac
  - say: I have had a look.
