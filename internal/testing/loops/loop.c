// A loop that waits by one of many methods, and measures itself.
//
//   loop METHOD CLOCK PERIOD_US CYCLES [THREADS [WORK_US]]
//
// It prints one line of JSON: the wake-ups of all its threads, their median and worst lateness, and its CPU time. Times are in ns.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL
#define MILLISECOND 1000000LL

static const char *method;
static clockid_t clock_id;
static int64_t period, cycles, threads = 1, work, *lateness;

static void check(int failed, const char *what) {
	if (failed) {
		fprintf(stderr, "loop: %s: %s\n", what, strerror(errno));
		exit(1);
	}
}

static int is(const char *name) { return strcmp(method, name) == 0; }

static int64_t now(void) {
	struct timespec t;
	clock_gettime(clock_id, &t);
	return t.tv_sec * SECOND + t.tv_nsec;
}

static struct timespec spec(int64_t ns) { return (struct timespec){ns / SECOND, ns % SECOND}; }

// A waiter holds what the waiting methods need.
struct waiter {
	int64_t next; // the deadline, for the methods that keep to a grid
	int timer_fd, epoll_fd;
	timer_t timer;
	sigset_t alarm;
	pthread_cond_t never;
	pthread_mutex_t lock;
};

static void prepare(struct waiter *w) {
	struct itimerspec periodic = {spec(period), spec(w->next)};
	w->epoll_fd = epoll_create1(0);
	if (is("timerfd")) {
		struct epoll_event readable = {.events = EPOLLIN};
		w->timer_fd = timerfd_create(clock_id, 0);
		check(timerfd_settime(w->timer_fd, TFD_TIMER_ABSTIME, &periodic, NULL), "timerfd");
		check(epoll_ctl(w->epoll_fd, EPOLL_CTL_ADD, w->timer_fd, &readable), "epoll");
	} else if (is("posix")) {
		struct sigevent to_me = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, ._sigev_un._tid = gettid()};
		sigemptyset(&w->alarm);
		sigaddset(&w->alarm, SIGALRM);
		pthread_sigmask(SIG_BLOCK, &w->alarm, NULL);
		check(timer_create(clock_id, &to_me, &w->timer) || timer_settime(w->timer, TIMER_ABSTIME, &periodic, NULL), "timer");
	}
	pthread_cond_init(&w->never, NULL);
	pthread_mutex_init(&w->lock, NULL);
	pthread_mutex_lock(&w->lock);
}

// Waits once, and returns how late that ended.
static int64_t wait_once(struct waiter *w) {
	int64_t due = w->next;
	uint64_t periods = 1;
	struct timespec until = spec(due), length = spec(period);
	struct epoll_event event;
	siginfo_t signal;
	if (is("absolute")) {
		check(errno = clock_nanosleep(clock_id, TIMER_ABSTIME, &until, NULL), "clock_nanosleep");
	} else if (is("condition")) {
		check((errno = pthread_cond_clockwait(&w->never, &w->lock, clock_id, &until)) != ETIMEDOUT, "pthread_cond_clockwait");
	} else if (is("timerfd")) {
		while (epoll_wait(w->epoll_fd, &event, 1, -1) != 1) {
		}
		int64_t late = now() - due;
		check(read(w->timer_fd, &periods, sizeof periods) < 0, "read");
		w->next += periods * period;
		return late;
	} else if (is("posix")) {
		while (sigwaitinfo(&w->alarm, &signal) < 0) {
		}
		periods += signal.si_overrun;
	} else {
		due = now() + period;
		if (is("relative")) {
			nanosleep(&length, NULL);
		} else if (is("poll")) {
			ppoll(NULL, 0, &length, NULL);
		} else if (is("select")) {
			pselect(0, NULL, NULL, NULL, &length, NULL);
		} else {
			errno = EINVAL;
			check(!is("epoll") || period % MILLISECOND, method);
			epoll_wait(w->epoll_fd, &event, 1, period / MILLISECOND);
		}
	}
	int64_t late = now() - due;
	w->next += periods * period;
	return late;
}

static void *loop(void *number) {
	int64_t i = (intptr_t)number;
	int64_t *own = lateness + i * cycles;
	prctl(PR_SET_NAME, "cycle");
	// The threads' deadlines are evenly spaced over the period.
	struct waiter w = {.next = (now() / period + 2) * period + i * period / threads};
	prepare(&w);
	for (int64_t n = 0; n < cycles; n++) {
		own[n] = wait_once(&w);
		for (int64_t end = work ? now() + work : 0; work && now() < end;) {
		}
	}
	if (is("posix")) {
		timer_delete(w.timer);
	} else if (is("timerfd")) {
		close(w.timer_fd);
	}
	return NULL;
}

static int ascending(const void *a, const void *b) {
	int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
	return (x > y) - (x < y);
}

int main(int argc, char **argv) {
	errno = EINVAL;
	check(argc < 5, "too few arguments");
	method = argv[1];
	clock_id = atoi(argv[2]);
	period = atoll(argv[3]) * 1000;
	cycles = atoll(argv[4]);
	threads = argc > 5 ? atoll(argv[5]) : 1;
	work = argc > 6 ? atoll(argv[6]) * 1000 : 0;

	int64_t count = cycles * threads;
	lateness = malloc(count * sizeof *lateness);
	memset(lateness, -1, count * sizeof *lateness); // faults its pages in
	pthread_t all[threads];
	for (intptr_t i = 0; i < threads; i++) {
		check(errno = pthread_create(&all[i], NULL, loop, (void *)i), "pthread_create");
	}
	for (int i = 0; i < threads; i++) {
		pthread_join(all[i], NULL);
	}
	qsort(lateness, count, sizeof *lateness, ascending);
	struct timespec cpu;
	check(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu), "clock_gettime");
	printf("{\"count\": %lld, \"p50\": %lld, \"max\": %lld, \"cpu\": %lld}\n", (long long)count, (long long)lateness[(count - 1) / 2],
	       (long long)lateness[count - 1], cpu.tv_sec * SECOND + cpu.tv_nsec);
}
