test:
	$(CC) -o sum_test sum.c sum_test.c
	./sum_test
