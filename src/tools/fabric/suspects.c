#include "tools/fabric/summary.h"

#include "base/allocate.h"
#include "stats/histogram.h"

#include <stdlib.h>
#include <sys/param.h>

enum verdict {
	UNMEASURED,
	SOUND,
	SLOW,
	FAILED
};

struct tally {
	uint32_t on_host, on_device;  /* how many ranks, if this is the first */
	uint32_t pairs, slow, failed; /* with ranks that are not yet blamed */
	bool blamed, named;
};

struct inquiry {
	const struct matrix *matrix;
	struct summary *summary;
	struct tally *tallies;
	uint32_t hosts, devices;
	double worst_sound;
};

static bool share_host(const struct matrix *matrix, uint32_t one, uint32_t other)
{
	return matrix->places[one].first_on_host == matrix->places[other].first_on_host;
}

static bool share_device(const struct matrix *matrix, uint32_t one, uint32_t other)
{
	return matrix->places[one].first_on_device == matrix->places[other].first_on_device;
}

/* Returns the most ranks that one fault could spoil: a host's, if others are left to tell by. */
static uint32_t group_ranks(struct inquiry *inquiry)
{
	const struct rank_place *places = inquiry->matrix->places;
	uint32_t most_on_host = 0, most_on_device = 0;

	for (uint32_t rank = 0; rank < inquiry->matrix->ranks; rank++) {
		uint32_t on_host = ++inquiry->tallies[places[rank].first_on_host].on_host;
		uint32_t on_device = ++inquiry->tallies[places[rank].first_on_device].on_device;

		inquiry->hosts += on_host == 1;
		inquiry->devices += on_device == 1;
		most_on_host = MAX(most_on_host, on_host);
		most_on_device = MAX(most_on_device, on_device);
	}
	return inquiry->hosts > 2 ? most_on_host : most_on_device;
}

static void record_flows(struct histogram *histogram, const struct matrix *matrix,
			 bool between_hosts)
{
	for (uint32_t from = 0; from < matrix->ranks; from++)
		for (uint32_t to = 0; to < matrix->ranks; to++)
			if (matrix_at(matrix, from, to) >= 0 &&
			    (!between_hosts || !share_host(matrix, from, to)))
				histogram_record(histogram, (uint64_t)matrix_at(matrix, from, to));
}

/*
 * The median of the flows that would be sound if one host were bad, which among few ranks is far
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
	record_flows(histogram, inquiry->matrix, true);
	if (!histogram->count)
		record_flows(histogram, inquiry->matrix, false);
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
	/* A device that talks to itself uses no link, and has half its bus for each way. */
	if (inquiry->hosts > 1 && share_device(inquiry->matrix, from, to))
		return SOUND;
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
	struct tally *worst = nullptr;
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
	if (suspect->kind == SUSPECT_HOST)
		return share_host(inquiry->matrix, rank, suspect->rank);
	return suspect->kind == SUSPECT_DEVICE ? share_device(inquiry->matrix, rank, suspect->rank)
					       : rank == suspect->rank;
}

/* Names the widest thing all of whose ranks are blamed. A host with one device is that device. */
static void name_culprit(struct inquiry *inquiry, uint32_t rank)
{
	struct suspect suspect = { .kind = SUSPECT_DEVICE, .rank = rank };
	const struct matrix *matrix = inquiry->matrix;
	bool whole_host = true, other_devices = false;
	uint32_t elsewhere = UINT32_MAX;

	for (uint32_t other = 0; other < inquiry->matrix->ranks; other++) {
		const struct tally *tally = &inquiry->tallies[other];

		if (!share_host(matrix, other, rank)) {
			elsewhere = MIN(elsewhere, other);
			continue;
		}
		whole_host &= tally->blamed;
		other_devices |= !share_device(matrix, other, rank);
		if (share_device(matrix, other, rank) && !tally->blamed)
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
	/* With no third device, nothing says which of the two it is. */
	if (suspect.kind == SUSPECT_DEVICE && inquiry->hosts == 2 && inquiry->devices == 2) {
		suspect.kind = SUSPECT_LINK;
		suspect.other = elsewhere;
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
				   .tallies = allocate(matrix->ranks, sizeof(struct tally),
						       "the ranks") };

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
