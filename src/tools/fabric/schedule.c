#include "tools/fabric/schedule.h"

/* All-pairs seats an odd number in a circle. With an even number, the last waits in the middle. */
static uint32_t circle_seats(uint32_t members)
{
	return (members - 1) | 1;
}

uint32_t schedule_rounds(const struct schedule *schedule)
{
	return schedule->pattern == PATTERN_ALL_PAIRS ? circle_seats(schedule->members) : 1;
}

uint32_t schedule_partner(uint32_t members, uint32_t round, uint32_t member)
{
	uint32_t seats = circle_seats(members);

	if (round >= seats)
		return NO_PARTNER;
	if (member == seats)
		return (uint32_t)((uint64_t)round * ((seats + 1) / 2) % seats);

	uint32_t opposite = (round + seats - member) % seats;

	if (opposite != member)
		return opposite;
	return members > seats ? seats : NO_PARTNER;
}

uint32_t schedule_turn(uint32_t members, uint32_t round, uint32_t member, const uint32_t *devices,
		       struct seat *seats)
{
	if (schedule_partner(members, round, member) == NO_PARTNER)
		return 0;
	for (uint32_t turn = 0;; turn++) {
		for (uint32_t one = 0; one < members; one++) {
			uint32_t other = schedule_partner(members, round, one);

			if (other == NO_PARTNER || other < one || seats[one].has_turn ||
			    seats[devices[one]].device_busy_until > turn ||
			    seats[devices[other]].device_busy_until > turn)
				continue;
			if (one == member || other == member)
				return turn;
			seats[one].has_turn = true;
			seats[devices[one]].device_busy_until = turn + 1;
			seats[devices[other]].device_busy_until = turn + 1;
		}
	}
}

static bool pattern_sends(const struct schedule *schedule, uint32_t round, uint32_t from,
			  uint32_t to)
{
	uint32_t half = schedule->members / 2;

	switch (schedule->pattern) {
	case PATTERN_PAIRS:
		return from % 2 == 0 && to == from + 1;
	case PATTERN_RING:
		return to == (from + 1) % schedule->members;
	case PATTERN_INCAST:
		return to == 0;
	case PATTERN_OUTCAST:
		return from == 0;
	case PATTERN_BISECTION:
		return from < half && to == from + (schedule->members - half);
	case PATTERN_ALL_TO_ALL:
		return !schedule->latency || from < to;
	default:
		return (!schedule->latency || from < to) &&
		       to == schedule_partner(schedule->members, round, from);
	}
}

bool schedule_sends(const struct schedule *schedule, uint32_t round, uint32_t from, uint32_t to)
{
	return from != to && (pattern_sends(schedule, round, from, to) ||
			      (schedule->both_ways && pattern_sends(schedule, round, to, from)));
}

uint32_t schedule_most_flows(const struct schedule *schedule)
{
	uint32_t others = schedule->members - 1, ways = schedule->both_ways ? 2 : 1;

	switch (schedule->pattern) {
	case PATTERN_PAIRS:
	case PATTERN_BISECTION:
		return ways;
	case PATTERN_RING:
		return 2 * ways;
	case PATTERN_INCAST:
	case PATTERN_OUTCAST:
		return others * ways;
	case PATTERN_ALL_TO_ALL:
		return schedule->latency ? others : 2 * others;
	default:
		return schedule->latency ? 1 : 2;
	}
}
