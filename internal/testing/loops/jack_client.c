// A JACK client with the cycles of fault.h.
//
//	gcc -pthread jack_client.c -ljack
#include <jack/jack.h>

#include "fault.h"

static int process(jack_nframes_t frames, void *unused) {
	do_cycle();
	return 0;
}

int main(int count, char **arguments) {
	read_arguments(count, arguments);
	jack_client_t *client = NULL;
	for (int tries = 0; client == NULL && tries < 100; tries++) { // the server may still be starting
		usleep(100000);
		client = jack_client_open("client", JackNoStartServer, NULL);
	}
	if (client == NULL || jack_set_process_callback(client, process, NULL) != 0 || jack_activate(client) != 0) {
		return 1;
	}
	supervise();
	return jack_client_close(client);
}
