// The work of a real-time thread, in which every tenth cycle is long for one reason.
// A program that includes this takes the arguments REASON COUNT, and is to be run on one CPU other than CPU 0.
// After COUNT long cycles it prints when each began and ended, in ns on the wall clock.
//
//	lock       the ordinary thread "holder" has a lock that the cycle needs
//	pi-lock    the same, but the lock has priority inheritance and "holder" runs on CPU 0
//	inversion  "holder" has it, and "hog" preempts that thread
//	worker     the cycle waits for the thread "worker"
//	job        it starts a thread "job" that computes, and then two that do nothing, and joins each in turn
//	pipe       it writes to a full pipe, which "reader" is slow to empty
//	redirect   the same, through the descriptor of the file "log", which it redirects meanwhile as a shell does
//	reuse      the same, but it closes that descriptor first, and restores it from a duplicate
//	fsync      it writes the file "log", and waits for the disk
//	fault      it touches new memory
//	compute    it computes in the function plan_path
//	preempted  "hog" preempts it
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL
#define DELAY (30 * MS)
#define PRIORITY 80 // of the thread that has the cycles
#define MAX_COUNT 100

static const char *reason;
static int count;
static atomic_int planted;
static long long began[MAX_COUNT], ended[MAX_COUNT];
static pthread_mutex_t lock;
static sem_t to_helper, from_helper, to_hog;
static int pipe_ends[2], log_file;
static char buffer[2 << 20];

static int is(const char *name) { return strcmp(reason, name) == 0; }

static int writes_to_pipe(void) { return is("pipe") || is("redirect") || is("reuse"); }

static void check(int ok) {
	if (!ok) {
		abort();
	}
}

static long long now(clockid_t clock) {
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000 * MS + t.tv_nsec;
}

static inline __attribute__((always_inline)) void compute(void) {
	for (long long end = now(CLOCK_MONOTONIC) + DELAY; now(CLOCK_MONOTONIC) < end;) {
		for (volatile int i = 0; i < 20000; i++) {
		}
	}
}

__attribute__((noinline)) void plan_path(void) { compute(); }

static void become(const char *name, int priority) {
	struct sched_param parameters = {priority};
	prctl(PR_SET_NAME, name);
	check(pthread_setschedparam(pthread_self(), priority > 0 ? SCHED_FIFO : SCHED_OTHER, &parameters) == 0);
}

static void *hog(void *unused) {
	become("hog", is("inversion") ? 50 : 90);
	for (;;) {
		sem_wait(&to_hog);
		compute();
	}
}

static void *helper(void *unused) {
	become(is("worker") ? "worker" : writes_to_pipe() ? "reader" : "holder", 0);
	if (is("pi-lock")) {
		cpu_set_t first = {0};
		CPU_SET(0, &first);
		check(sched_setaffinity(0, sizeof first, &first) == 0);
	}
	for (;;) {
		sem_wait(&to_helper);
		if (writes_to_pipe()) {
			usleep(DELAY / 1000);
			check(read(pipe_ends[0], buffer, sizeof buffer) > 0);
		} else if (is("worker")) {
			compute();
			sem_post(&from_helper);
		} else {
			pthread_mutex_lock(&lock);
			sem_post(&from_helper);
			if (!is("inversion")) {
				compute();
			}
			pthread_mutex_unlock(&lock);
		}
	}
}

static void *job(void *computes) {
	prctl(PR_SET_NAME, "job");
	if (computes != NULL) {
		compute();
	}
	return NULL;
}

static void run_jobs(void) {
	for (int i = 0; i < 3; i++) {
		pthread_t thread;
		check(pthread_create(&thread, NULL, job, i == 0 ? &thread : NULL) == 0 && pthread_join(thread, NULL) == 0);
	}
}

static void fill_pipe(int fd) {
	int size = fcntl(fd, F_GETPIPE_SZ);
	check(write(fd, buffer, size) == size);
}

static void replace_log(int fd) {
	if (is("reuse")) {
		check(close(log_file) == 0 && fcntl(fd, F_DUPFD, log_file) == log_file);
	} else {
		check(dup2(fd, log_file) == log_file);
	}
}

static void fill_pipe_through_log(void) {
	int saved = dup(log_file);
	replace_log(pipe_ends[1]);
	fill_pipe(log_file);
	replace_log(saved);
	check(close(saved) == 0);
}

static void touch_new_memory(void) {
	size_t size = 64 << 20, page = getpagesize();
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(memory != MAP_FAILED);
	for (size_t i = 0; i < size; i += page) {
		memory[i] = 1;
	}
	munmap(memory, size);
}

static void write_log(void) {
	for (long long end = now(CLOCK_MONOTONIC) + DELAY; now(CLOCK_MONOTONIC) < end;) {
		check(pwrite(log_file, buffer, sizeof buffer, 0) > 0 && fsync(log_file) == 0);
	}
}

static void long_work(void) {
	if (is("compute")) {
		plan_path();
	} else if (is("preempted")) {
		sem_post(&to_hog);
	} else if (is("fault")) {
		touch_new_memory();
	} else if (is("job")) {
		run_jobs();
	} else if (is("fsync")) {
		write_log();
	} else if (is("pipe")) {
		sem_post(&to_helper);
		fill_pipe(pipe_ends[1]);
	} else if (writes_to_pipe()) {
		sem_post(&to_helper);
		fill_pipe_through_log();
	} else {
		sem_post(&to_helper);
		sem_wait(&from_helper);
		if (is("inversion")) {
			sem_post(&to_hog);
		}
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
}

static void set_up(int argument_count, char **arguments) {
	check(argument_count == 3 && pipe(pipe_ends) == 0);
	reason = arguments[1];
	count = atoi(arguments[2]);
	check(count <= MAX_COUNT);
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, is("pi-lock") ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
	pthread_mutex_init(&lock, &attributes);
	log_file = open("log", O_CREAT | O_WRONLY, 0600);
	fill_pipe(pipe_ends[1]);
	pthread_t thread;
	pthread_create(&thread, NULL, helper, NULL);
	pthread_create(&thread, NULL, hog, NULL);
}

static void do_cycle(void) {
	static int cycles;
	if (++cycles % 10 == 0 && planted < count) {
		began[planted] = now(CLOCK_REALTIME);
		long_work();
		ended[planted] = now(CLOCK_REALTIME);
		planted++;
	}
}

static void print_long_cycles(void) {
	for (int i = 0; i < planted; i++) {
		printf("%lld %lld\n", began[i], ended[i]);
	}
}
