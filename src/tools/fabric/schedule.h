#pragma once

#include <stdint.h>

/* Who sends to whom, among members numbered from 0. */

enum pattern_kind {
	PATTERN_PAIRS,
	PATTERN_RING,
	PATTERN_INCAST,
	PATTERN_OUTCAST,
	PATTERN_BISECTION,
	PATTERN_ALL_TO_ALL,
	PATTERN_ALL_PAIRS,
};

struct schedule {
	enum pattern_kind pattern;
	uint32_t members;
	bool both_ways; /* -b: each flow has a twin in the other direction */
	bool latency;	/* a flow is a round trip, so two members need only one between them */
};

#define NO_PARTNER UINT32_MAX

uint32_t schedule_rounds(const struct schedule *schedule);

/* In a round of all-pairs. */
uint32_t schedule_partner(uint32_t members, uint32_t round, uint32_t member);

/*
 * Pairs of one round that share a device would share its link, so they take turns. Returns the
 * member's, from 0. `devices` has a number for each member, and `seats` an entry for each number
 * and each member, zeroed.
 */
struct seat {
	uint32_t device_busy_until;
	bool has_turn;
};

uint32_t schedule_turn(uint32_t members, uint32_t round, uint32_t member, const uint32_t *devices,
		       struct seat *seats);

bool schedule_sends(const struct schedule *schedule, uint32_t round, uint32_t from, uint32_t to);

/* How many flows, in and out, one member can have at once. */
uint32_t schedule_most_flows(const struct schedule *schedule);
