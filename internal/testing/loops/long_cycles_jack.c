// A JACK client whose thread "control" has the cycles of long_cycles.h. Start the server with -P 85.
//
//	gcc -pthread long_cycles_jack.c -ljack
#include "long_cycles.h"

#include <jack/jack.h>

static int process(jack_nframes_t frames, void *unused) {
	static int named;
	if (!named++) {
		prctl(PR_SET_NAME, "control");
	}
	do_cycle();
	return 0;
}

int main(int argument_count, char **arguments) {
	set_up(argument_count, arguments);
	jack_client_t *client = NULL;
	for (int tries = 0; client == NULL && tries < 100; tries++) { // the server may still be starting
		usleep(100000);
		client = jack_client_open("client", JackNoStartServer, NULL);
	}
	check(client != NULL && jack_set_process_callback(client, process, NULL) == 0 && jack_activate(client) == 0);
	for (int tries = 0; planted < count && tries < 600; tries++) {
		usleep(100000);
	}
	usleep(100000); // so that a few more cycles follow the last long one
	print_long_cycles();
	return jack_client_close(client);
}
