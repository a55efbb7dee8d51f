#pragma once

#include "handshake/native/format.h"
#include "handshake/protocol.h"

/* Frames over a channel: sending, sorting what arrives, and knowing that the peer is alive. */

struct native_session {
	struct bytes steps; /* frames that the peer sent before we reached their step */
	struct peer_news news;
	uint64_t sent_ns, heard_ns, attended_ns;
	bool said_bye, heard_bye;
	bool held_up; /* while the deputy serves */
	bool broken;  /* serving has failed, on either thread, and said why */
	bool deaf;    /* it failed, went or fell silent, so it is not worth waiting for */
};

/* `content` as for frame_encode(). */
int native_send(struct peer *peer, enum frame_type type, void *content);

/* Waits, for as long as the peer is alive, for its next step, which must be of this type. */
int native_expect(struct peer *peer, enum frame_type type, void *content);

/* Never blocks: takes in what has arrived, keeps up the heartbeat, and checks the peer's. */
int native_serve(struct peer *peer);

int native_fail_as_garbled(const struct peer *peer);

/* Sends this process's failure. A peer that is `listening` gets a moment to take it and hang up. */
void native_tell_failure(struct peer *peer, bool listening);

int native_agree_on_start(struct peer *peer, uint64_t *start_ns);

int native_agree(struct peer *peer, struct config *config, struct adapters *adapters,
		 const struct version_field *version);
