run_on: local
steps: [run: echo kept | tee file]
