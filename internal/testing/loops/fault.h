// The work of an audio client's cycle, with one planted fault. A program that includes this takes the arguments FAULT LENGTH_MS.
//
//	none     nothing goes wrong
//	compute  one cycle computes for LENGTH_MS
//	mutex    an ordinary thread holds, for LENGTH_MS, a lock that each cycle takes
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FAULT_CYCLE 60
#define LAST_CYCLE 180

static const char *fault;
static long long fault_length;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_llong cycles, longest;

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

static void read_arguments(int count, char **arguments) {
	if (count != 3) {
		fprintf(stderr, "usage: %s FAULT LENGTH_MS\n", arguments[0]);
		exit(2);
	}
	fault = arguments[1];
	fault_length = atoll(arguments[2]) * 1000000;
}

static void do_cycle(void) {
	long long start = now();
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	if (++cycles == FAULT_CYCLE && strcmp(fault, "compute") == 0) {
		while (now() < start + fault_length) {
		}
	}
	long long length = now() - start;
	if (length > longest) {
		longest = length;
	}
}

// await_cycle exits if the cycles do not come.
static void await_cycle(long long number) {
	for (int tries = 0; cycles < number; tries++) {
		if (tries == 1000) {
			fprintf(stderr, "only %lld cycles came\n", (long long)cycles);
			exit(1);
		}
		usleep(10000);
	}
}

// supervise is for the main thread. It makes the file "cycling" once the cycles have come for a while.
// After the last cycle, it prints the longest in ns.
static void supervise(void) {
	await_cycle(FAULT_CYCLE);
	fclose(fopen("cycling", "w"));
	if (strcmp(fault, "mutex") == 0) {
		pthread_mutex_lock(&lock);
		usleep(fault_length / 1000);
		pthread_mutex_unlock(&lock);
	}
	await_cycle(LAST_CYCLE);
	printf("{\"longest\": %lld}\n", (long long)longest);
}
