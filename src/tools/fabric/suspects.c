#include "tools/fabric/summary.h"

#include "base/allocate.h"
#include "stats/histogram.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum verdict {
	UNMEASURED,
	SOUND,
	SLOW,
	FAILED
};

struct tally {
	uint32_t host, device;	      /* the lowest rank that shares it */
	uint32_t pairs, slow, failed; /* with ranks that are not yet blamed */
	bool blamed, named;
};

struct inquiry {
	const struct matrix *matrix;
	struct summary *summary;
	struct tally *tallies;
	double worst_sound;
};

/* Returns the most ranks that share one device. */
static uint32_t group_ranks(struct inquiry *inquiry)
{
	const struct rank_place *places = inquiry->matrix->places;
	uint32_t most = 0;

	for (uint32_t rank = 0; rank < inquiry->matrix->ranks; rank++) {
		struct tally *tally = &inquiry->tallies[rank];
		uint32_t sharing = 0;

		for (uint32_t other = rank + 1; other--;) {
			if (strcmp(places[other].host, places[rank].host) != 0)
				continue;
			tally->host = other;
			if (!strcmp(places[other].device, places[rank].device)) {
				tally->device = other;
				sharing++;
			}
		}
		most = MAX(most, sharing);
	}
	return most;
}

static void record_flows(struct histogram *histogram, const struct inquiry *inquiry,
			 bool between_hosts)
{
	const struct matrix *matrix = inquiry->matrix;

	for (uint32_t from = 0; from < matrix->ranks; from++)
		for (uint32_t to = 0; to < matrix->ranks; to++)
			if (matrix_at(matrix, from, to) >= 0 &&
			    (!between_hosts ||
			     inquiry->tallies[from].host != inquiry->tallies[to].host))
				histogram_record(histogram, (uint64_t)matrix_at(matrix, from, to));
}

/*
 * The median of the flows that would be sound if one device were bad, which among few ranks is far
 * from the median of all. Flows within a host take another path, and count only if there is no
 * other.
 */
static int find_typical(struct inquiry *inquiry)
{
	struct histogram *histogram = allocate(1, sizeof(*histogram), "a histogram");
	double percent = MIN(50 + 100.0 * group_ranks(inquiry) / inquiry->matrix->ranks, 100);

	if (!histogram)
		return -1;
	histogram_reset(histogram);
	record_flows(histogram, inquiry, true);
	if (!histogram->count)
		record_flows(histogram, inquiry, false);
	inquiry->summary->typical =
		histogram_percentile(histogram, inquiry->matrix->latency ? 100 - percent : percent);
	free(histogram);
	return 0;
}

static enum verdict judge_flow(const struct inquiry *inquiry, uint32_t from, uint32_t to)
{
	float value = matrix_at(inquiry->matrix, from, to);

	if (isnan(value))
		return UNMEASURED;
	if (value < 0)
		return FAILED;
	return matrix_is_worse(inquiry->matrix, value, inquiry->worst_sound) ? SLOW : SOUND;
}

static enum verdict judge_pair(const struct inquiry *inquiry, uint32_t one, uint32_t other)
{
	enum verdict there = judge_flow(inquiry, one, other),
		     back = judge_flow(inquiry, other, one);

	return MAX(there, back);
}

static void count_pair(struct tally *tally, enum verdict verdict, uint32_t change)
{
	tally->pairs += verdict != UNMEASURED ? change : 0;
	tally->slow += verdict == SLOW ? change : 0;
	tally->failed += verdict == FAILED ? change : 0;
}

/* A rank is to blame if most of its pairs are bad, and more than one: one alone may be the link. */
static struct tally *likeliest_culprit(const struct inquiry *inquiry)
{
	struct tally *worst = NULL;
	double worst_share = 0.5;

	for (struct tally *tally = inquiry->tallies;
	     tally < inquiry->tallies + inquiry->matrix->ranks; tally++) {
		uint32_t bad = tally->slow + tally->failed;

		if (!tally->blamed && bad > 1 && (double)bad / tally->pairs > worst_share) {
			worst = tally;
			worst_share = (double)bad / tally->pairs;
		}
	}
	return worst;
}

static void blame_ranks(struct inquiry *inquiry)
{
	uint32_t ranks = inquiry->matrix->ranks;
	struct tally *culprit;

	for (uint32_t rank = 0; rank < ranks; rank++) {
		for (uint32_t other = rank + 1; other < ranks; other++) {
			enum verdict verdict = judge_pair(inquiry, rank, other);

			count_pair(&inquiry->tallies[rank], verdict, 1);
			count_pair(&inquiry->tallies[other], verdict, 1);
			inquiry->summary->bad_pairs += verdict >= SLOW;
		}
	}
	while ((culprit = likeliest_culprit(inquiry))) {
		culprit->blamed = true;
		for (uint32_t other = 0; other < ranks; other++)
			if (!inquiry->tallies[other].blamed)
				count_pair(&inquiry->tallies[other],
					   judge_pair(inquiry,
						      (uint32_t)(culprit - inquiry->tallies),
						      other),
					   (uint32_t)-1);
	}
}

static void add_suspect(struct summary *summary, struct suspect suspect)
{
	if (summary->suspect_count < MAX_SUSPECTS)
		summary->suspects[summary->suspect_count++] = suspect;
}

static bool is_within(const struct inquiry *inquiry, const struct suspect *suspect, uint32_t rank)
{
	const struct tally *named = &inquiry->tallies[suspect->rank],
			   *tally = &inquiry->tallies[rank];

	if (suspect->kind == SUSPECT_HOST)
		return tally->host == named->host;
	return suspect->kind == SUSPECT_DEVICE ? tally->device == named->device
					       : rank == suspect->rank;
}

/* Names the widest thing all of whose ranks are blamed. A host with one device is that device. */
static void name_culprit(struct inquiry *inquiry, uint32_t rank)
{
	struct suspect suspect = { .kind = SUSPECT_DEVICE, .rank = rank };
	const struct tally *culprit = &inquiry->tallies[rank];
	bool whole_host = true, other_devices = false;

	for (uint32_t other = 0; other < inquiry->matrix->ranks; other++) {
		const struct tally *tally = &inquiry->tallies[other];

		if (tally->host != culprit->host)
			continue;
		whole_host &= tally->blamed;
		other_devices |= tally->device != culprit->device;
		if (tally->device == culprit->device && !tally->blamed)
			suspect.kind = SUSPECT_RANK;
	}
	if (whole_host && other_devices)
		suspect.kind = SUSPECT_HOST;
	for (uint32_t other = 0; other < inquiry->matrix->ranks; other++) {
		struct tally *tally = &inquiry->tallies[other];

		if (!is_within(inquiry, &suspect, other))
			continue;
		tally->named = true;
		suspect.pairs += tally->pairs;
		suspect.slow_pairs += tally->slow;
		suspect.failed_pairs += tally->failed;
	}
	add_suspect(inquiry->summary, suspect);
}

static void name_links(const struct inquiry *inquiry, uint32_t rank)
{
	for (uint32_t other = rank + 1; other < inquiry->matrix->ranks; other++) {
		enum verdict verdict = judge_pair(inquiry, rank, other);

		if (verdict >= SLOW && !inquiry->tallies[other].blamed)
			add_suspect(inquiry->summary,
				    (struct suspect){ SUSPECT_LINK, rank, other, verdict == SLOW,
						      verdict == FAILED, 1 });
	}
}

int find_suspects(struct summary *summary, const struct matrix *matrix, double slow_factor)
{
	struct inquiry inquiry = { matrix, summary,
				   allocate(matrix->ranks, sizeof(struct tally), "the ranks"), 0 };

	if (!inquiry.tallies || find_typical(&inquiry)) {
		free(inquiry.tallies);
		return -1;
	}
	inquiry.worst_sound =
		matrix->latency ? summary->typical * slow_factor : summary->typical / slow_factor;
	blame_ranks(&inquiry);
	for (uint32_t rank = 0; rank < matrix->ranks; rank++)
		if (inquiry.tallies[rank].blamed && !inquiry.tallies[rank].named)
			name_culprit(&inquiry, rank);
	for (uint32_t rank = 0; rank < matrix->ranks; rank++)
		if (!inquiry.tallies[rank].blamed &&
		    inquiry.tallies[rank].slow + inquiry.tallies[rank].failed)
			name_links(&inquiry, rank);
	free(inquiry.tallies);
	return 0;
}
