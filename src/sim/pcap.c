/* --pcap. */
#include "sim.h"

#include <fcntl.h>
#include <sys/file.h>

/* Under a file lock, as several processes may share the file and only one may write its header. */
static bool pcap_append(int fd, const struct message *message)
{
	static const uint32_t file_header[] = { 0xa1b23c4d, 4 << 16 | 2, 0, 0, MAX_FRAME_BYTES, 1 };
	uint32_t length = message->request->length;
	struct {
		uint32_t seconds, nanoseconds, saved_bytes, wire_bytes;
		uint8_t frame[MAX_FRAME_BYTES];
	} record;
	ssize_t record_bytes = sizeof(record) - MAX_FRAME_BYTES + length;
	struct timespec now;

	if (flock(fd, LOCK_EX) ||
	    (!lseek(fd, 0, SEEK_END) && write(fd, file_header, sizeof(file_header)) < 0))
		return false;
	clock_gettime(CLOCK_REALTIME, &now);
	record.seconds = now.tv_sec;
	record.nanoseconds = now.tv_nsec;
	record.saved_bytes = record.wire_bytes = length;
	copy_gather(record.frame, message->data, message->pieces, length);
	return write(fd, &record, record_bytes) == record_bytes;
}

void pcap_tap(const struct message *message)
{
	int fd = open(sim.settings.pcap_path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);

	if (fd < 0 || !pcap_append(fd, message)) {
		sim_log("cannot write %s: %m", sim.settings.pcap_path);
		*sim.settings.pcap_path = '\0';
	}
	if (fd >= 0)
		close(fd);
}
