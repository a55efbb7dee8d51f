/*
 * Preloaded, this lists the library calls that a program's own code makes, and fails one of them.
 *
 *   FAULT_PROGRAM  the program's name; any other, such as a launcher, is left alone
 *   FAULT_LOG      a file that gets a line "NAME STACK" for each call, or "NAME STACK failed"
 *   FAULT_CALL     "NAME STACK" of the call to fail
 *   FAULT_NTH      which of those calls to fail, from 1
 *
 * STACK is the return addresses within the executable, so it is the same from run to run.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_FRAMES 32
#define LINE_BYTES 1024

/* A sanitizer allocates while it starts, before its own checks can run. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

static uintptr_t program_base, program_start, program_end;
static const char *chosen_call;
static atomic_long calls_until_fault;
static int log_fd = -1;

static int find_program_text(struct dl_phdr_info *program, size_t, void *)
{
	program_base = program->dlpi_addr;
	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
			program_start = program_base + segment->p_vaddr;
			program_end = program_start + segment->p_memsz;
		}
	}
	return 1; /* the program is the first object */
}

[[gnu::constructor]] static void read_environment(void)
{
	const char *program = getenv("FAULT_PROGRAM");
	const char *log_path = getenv("FAULT_LOG");
	const char *nth = getenv("FAULT_NTH");

	if (!program || !log_path || strcmp(program, program_invocation_short_name) != 0)
		return;
	log_fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	chosen_call = getenv("FAULT_CALL");
	calls_until_fault = nth ? strtol(nth, nullptr, 10) : 1;
	dl_iterate_phdr(find_program_text, nullptr);
}

UNCHECKED static bool is_in_program(const void *address)
{
	return (uintptr_t)address >= program_start && (uintptr_t)address < program_end;
}

static bool log_and_choose(const char *name)
{
	void *frames[MAX_FRAMES];
	char line[LINE_BYTES];
	int saved_errno = errno;
	int frame_count = backtrace(frames, MAX_FRAMES);
	int length = snprintf(line, sizeof(line), "%s ", name);
	bool fails;

	for (int i = 0; i < frame_count; i++)
		if (is_in_program(frames[i]))
			length += snprintf(line + length, sizeof(line) - length, "%zx,",
					   (size_t)((uintptr_t)frames[i] - program_base));
	fails = chosen_call && strcmp(line, chosen_call) == 0 && --calls_until_fault == 0;
	length += snprintf(line + length, sizeof(line) - length, fails ? " failed\n" : "\n");
	if (write(log_fd, line, length) != length)
		abort();
	errno = saved_errno;
	return fails;
}

/* Fits any function of up to six integers or pointers, as these all travel in registers. */
typedef long any_function(long, long, long, long, long, long);

#define FAILS(name, result, error)                                                                 \
	any_function failing_##name __asm__(#name);                                                \
	UNCHECKED long failing_##name(long a, long b, long c, long d, long e, long f)              \
	{                                                                                          \
		static any_function *_Atomic real;                                                 \
                                                                                                   \
		if (is_in_program(__builtin_return_address(0)) && log_and_choose(#name)) {         \
			errno = error;                                                             \
			return result;                                                             \
		}                                                                                  \
		if (!real)                                                                         \
			real = (any_function *)dlsym(RTLD_NEXT, #name);                            \
		return real(a, b, c, d, e, f);                                                     \
	}

#include "failing_calls.def"
