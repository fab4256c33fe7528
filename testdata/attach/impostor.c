// A process that maps a library named libjvm.so and is no JVM. It prints "ready", then waits for
// the end of stdin. With a second argument it catches SIGQUIT and prints "quit" each time.
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

static void on_quit(int number) {
	(void)number;
	write(1, "quit\n", 5);
}

int main(int argc, char **argv) {
	char byte;
	if (argc < 2 || !dlopen(argv[1], RTLD_NOW)) return 1;
	if (argc > 2) sigaction(SIGQUIT, &(struct sigaction){.sa_handler = on_quit, .sa_flags = SA_RESTART}, 0);
	write(1, "ready\n", 6);
	while (read(0, &byte, 1) > 0) {}
	return 0;
}
