#include "bench/start.h"

bool start_is_shared(const struct bench *bench)
{
	const struct workload *workload = &bench->crew.workload;

	return bench->peer.native && workload->bidirectional && workload->end == END_BY_COUNT;
}

bool start_is_held(const struct bench *bench)
{
	const struct workload *workload = &bench->crew.workload;

	return start_is_shared(bench) ||
	       (bench->peer.native && !workload->latency && workload_counts_loss(workload));
}

int start_lanes(struct bench *bench)
{
	struct crew *crew = &bench->crew;

	crew->workers[0].lane.job.gate->expected +=
		start_is_held(bench) && config_sends(&bench->config);
	return crew_start_lanes(crew);
}

int start_with_peer(struct bench *bench)
{
	struct crew *crew = &bench->crew;
	const struct lane_job *job = &crew->workers[0].lane.job;
	uint64_t start_ns = 0;

	if (start_is_shared(bench) ? peer_agree_on_start(&bench->peer, &start_ns)
				   : peer_confirm(&bench->peer))
		return -1;
	if (!config_sends(&bench->config))
		return 0;

	uint64_t now_ns = monotonic_ns(), now_ticks = clock_ticks();

	if (start_ns)
		job->gate->agreed_ticks =
			now_ticks + (uint64_t)(int64_t)((double)(int64_t)(start_ns - now_ns) *
							job->ticks_per_ns);
	crew->released_ns = start_ns ? start_ns : now_ns;
	gate_arrive(job->gate);
	return 0;
}
