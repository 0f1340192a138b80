// A PipeWire filter with the cycles of fault.h. It follows the driver of pipewire-server.conf, so it needs no session manager.
//
//	gcc -pthread -I/usr/include/pipewire-0.3 -I/usr/include/spa-0.2 pipewire_client.c -lpipewire-0.3
#include <pipewire/pipewire.h>

#include "fault.h"

static void process(void *unused, struct spa_io_position *position) { do_cycle(); }

static const struct pw_filter_events events = {PW_VERSION_FILTER_EVENTS, .process = process};

int main(int count, char **arguments) {
	read_arguments(count, arguments);
	pw_init(NULL, NULL);
	struct pw_thread_loop *loop = pw_thread_loop_new("control", NULL);
	struct pw_properties *properties = pw_properties_new("node.always-process", "true", NULL);
	struct pw_filter *filter = pw_filter_new_simple(pw_thread_loop_get_loop(loop), "client", properties, &events, NULL);
	if (filter == NULL || pw_filter_connect(filter, PW_FILTER_FLAG_RT_PROCESS, NULL, 0) < 0 || pw_thread_loop_start(loop) < 0) {
		return 1;
	}
	supervise();
	return 0;
}
