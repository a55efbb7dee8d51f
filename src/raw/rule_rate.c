#include "raw/raw.h"

int rule_rate_run(struct lane *lane)
{
	const struct connection *connection = lane->endpoint->connections;
	struct rules *rules = lane->context;
	int result = 0;

	lane_start(lane);
	for (uint64_t made = 0; !result && made < lane->job.count && !SAMPLE(lane->stop); made++) {
		struct rule rule =
			rule_for_flow(connection, &lane->endpoint->plan.config->raw, made);

		result = rules_reserve(rules);

		uint64_t begin = clock_ticks();

		if (!result && !(result = rules_add(rules, connection, &rule)))
			lane_record(lane, begin, clock_ticks());
	}
	lane_finish_sending(lane);
	rules_close(rules);
	return result;
}
