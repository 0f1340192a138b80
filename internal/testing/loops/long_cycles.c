// A loop of 10 ms in the thread "control", with the cycles of long_cycles.h.
#include "long_cycles.h"

#define PERIOD (10 * MS)

static void await_deadline(void) {
	long long due = (now(CLOCK_MONOTONIC) / PERIOD + 1) * PERIOD;
	struct timespec until = {due / (1000 * MS), due % (1000 * MS)};
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

int main(int argument_count, char **arguments) {
	set_up(argument_count, arguments);
	become("control", PRIORITY);
	for (;;) {
		await_deadline();
		if (planted == count) {
			break;
		}
		do_cycle();
	}
	print_long_cycles();
}
