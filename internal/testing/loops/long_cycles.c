// A real-time loop of 10 ms, in which every tenth cycle is long for one reason. Run it on one CPU.
//
//	long_cycles REASON
//
//	lock       the ordinary thread "holder" has a lock that the cycle needs
//	inversion  "holder" has it, and "hog" preempts that thread
//	worker     the cycle waits for the thread "worker"
//	pipe       it writes to a full pipe, which "reader" is slow to empty
//	fsync      it writes the file "log", and waits for the disk
//	fault      it touches new memory
//	compute    it computes in the function plan_path
//	preempted  "hog" preempts it
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000LL
#define PERIOD (10 * MS)
#define DELAY (30 * MS)
#define CYCLES 100

static const char *reason;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t to_helper, from_helper, to_hog;
static int pipe_ends[2], log_file;
static char buffer[4 << 20];

static int is(const char *name) { return strcmp(reason, name) == 0; }

static void check(int ok) {
	if (!ok) {
		abort();
	}
}

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000 * MS + t.tv_nsec;
}

static inline __attribute__((always_inline)) void compute(void) {
	for (long long end = now() + DELAY; now() < end;) {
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
	become(is("worker") ? "worker" : is("pipe") ? "reader" : "holder", 0);
	for (;;) {
		sem_wait(&to_helper);
		if (is("pipe")) {
			usleep(DELAY / 1000);
			check(read(pipe_ends[0], buffer, sizeof buffer) > 0);
		} else if (is("worker")) {
			compute();
			sem_post(&from_helper);
		} else {
			pthread_mutex_lock(&lock);
			sem_post(&from_helper);
			if (is("lock")) {
				compute();
			}
			pthread_mutex_unlock(&lock);
		}
	}
}

static void fill_pipe(void) {
	int size = fcntl(pipe_ends[1], F_GETPIPE_SZ);
	check(write(pipe_ends[1], buffer, size) == size);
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

static void long_work(void) {
	if (is("compute")) {
		plan_path();
	} else if (is("preempted")) {
		sem_post(&to_hog);
	} else if (is("fault")) {
		touch_new_memory();
	} else if (is("fsync")) {
		check(write(log_file, buffer, 4096) > 0 && fsync(log_file) == 0);
	} else if (is("pipe")) {
		sem_post(&to_helper);
		fill_pipe();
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

int main(int count, char **arguments) {
	check(count == 2 && pipe(pipe_ends) == 0);
	reason = arguments[1];
	log_file = open("log", O_CREAT | O_WRONLY, 0600);
	fill_pipe();
	pthread_t thread;
	pthread_create(&thread, NULL, helper, NULL);
	pthread_create(&thread, NULL, hog, NULL);
	become("control", 80);
	for (int cycle = 1; cycle < CYCLES; cycle++) {
		long long due = (now() / PERIOD + 1) * PERIOD;
		struct timespec until = {due / (1000 * MS), due % (1000 * MS)};
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
		if (cycle % 10 == 0) {
			long_work();
		}
	}
}
