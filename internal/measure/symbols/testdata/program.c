// Prints the addresses of a function of its own, of write and of anonymous code. Then waits for its input to end.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __cplusplus
namespace audio {
template <class T> struct Mixer {
	static T mix(T x) { return x + 1; }
};
}
#define OWN audio::Mixer<int>::mix
#else
int work(int x) { return x + 1; }
extern int __work(int) __attribute__((alias("work")));
#define OWN work
#endif

int main(void) {
	char c;
	void *jit = mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	printf("%lu %lu %lu\n", (unsigned long)&OWN, (unsigned long)&write, (unsigned long)jit);
	fflush(stdout);
	return read(0, &c, 1);
}
