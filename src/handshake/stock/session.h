#pragma once

#include "handshake/protocol.h"
#include "handshake/stock/format.h"
#include "handshake/stock/sequence.h"

/* Every step with stock is an exchange of equal lengths, in which the client speaks first. */

struct stock_session {
	uint32_t level;
	struct sequence sequence;
	enum record_form form;
	bool gbits;	      /* the unit of the reports that it expects */
	uint64_t patience_ns; /* for each answer; NO_DEADLINE while it may be busy */
	bool spoke_early;     /* our half of the next exchange has gone already */
	bool abandoned;	      /* an endless run was stopped, and it takes no further part */
};

/* Before and after reading the inbox: each sends our half if this is our turn. */
int stock_open_turn(struct peer *peer, const void *ours, size_t length);
int stock_close_turn(struct peer *peer, const void *ours, size_t length);

/* Waits until the inbox holds so many bytes. */
int stock_await(struct peer *peer, size_t length);

int stock_exchange(struct peer *peer, const void *ours, void *theirs, size_t length);

/* D and X of sequence.h. A round fills the connections' `remote` if it is to `keep` them. */
int stock_trade_records(struct peer *peer, bool keep);
int stock_synchronise(struct peer *peer);

/* Sends a client's half of the next synchronisation now. */
int stock_synchronise_early(struct peer *peer);

/* The same for a report, which opens with the size. */
int stock_report_early(struct peer *peer, uint32_t size_bytes);

/* R. */
int stock_trade_report(struct peer *peer, const struct measurement *ours,
		       struct measurement *theirs, uint32_t *size_bytes);

int stock_agree(struct peer *peer, struct config *config, struct adapters *adapters,
		const struct version_field *version);
