#include "tools/html/axis.h"

#include <math.h>
#include <stdio.h>

static void add_tick(struct axis *axis, double tick)
{
	if (axis->tick_count < MAX_TICKS)
		axis->ticks[axis->tick_count++] = tick;
}

/* The least of 1, 2 or 5 times a power of ten that is at least the value. */
static double round_up(double value)
{
	double power = pow(10, floor(log10(value))), digit = value / power / (1 + 1e-9);

	return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static void settle_linear(struct axis *axis)
{
	double step = round_up((axis->high > 0 ? axis->high : 1) / 6);
	int steps = (int)fmax(ceil(axis->high / step - 0.05), 1);

	axis->low = 0;
	axis->high = fmax(axis->high, steps * step);
	for (int i = 0; i <= steps; i++)
		add_tick(axis, i * step);
}

static void settle_log(struct axis *axis)
{
	if (axis->high < axis->low * 300) {
		/* The steps of 1, 2 and 5 are their own reciprocals. */
		axis->low = 1 / round_up(1.02 / axis->low);
		axis->high = round_up(axis->high * 1.02);
		for (double tick = axis->low; tick < axis->high * 1.01; tick = round_up(tick * 1.5))
			add_tick(axis, tick);
		return;
	}

	int first = (int)floor(log10(axis->low)), last = (int)ceil(log10(axis->high));

	axis->low = pow(10, first);
	axis->high = pow(10, last);
	for (int power = first; power <= last; power += (last - first) / 8 + 1)
		add_tick(axis, pow(10, power));
}

static void settle_size(struct axis *axis)
{
	int first = (int)floor(log2(axis->low));
	int last = (int)fmax(ceil(log2(axis->high)), first + 1);
	int step = (last - first) / 8 + 1;

	axis->low = exp2(first);
	axis->high = exp2(last);
	for (int power = first; power <= last; power += step)
		add_tick(axis, exp2(power));
}

double nines_of(double percent)
{
	return -log10(1 - percent / 100);
}

static void settle_percentiles(struct axis *axis)
{
	axis->low = nines_of(50);
	add_tick(axis, axis->low);
	for (int nines = 1; nines <= lround(axis->high); nines++)
		add_tick(axis, nines);
}

void axis_settle(struct axis *axis)
{
	static void (*const settle[])(struct axis *) = {
		[SCALE_LINEAR] = settle_linear,
		[SCALE_LOG] = settle_log,
		[SCALE_SIZE] = settle_size,
		[SCALE_PERCENTILE] = settle_percentiles,
	};

	axis->tick_count = 0;
	settle[axis->scale](axis);
}

double axis_position(const struct axis *axis, double value)
{
	if (axis->scale == SCALE_LOG || axis->scale == SCALE_SIZE)
		return log(value / axis->low) / log(axis->high / axis->low);
	return (value - axis->low) / (axis->high - axis->low);
}

struct words axis_label(const struct axis *axis, double tick)
{
	struct words words = { "max" };

	if (axis->scale == SCALE_SIZE)
		return size_words((uint64_t)tick);
	if (axis->scale != SCALE_PERCENTILE && tick >= 1e4)
		snprintf(words.text, sizeof(words.text), "%g%s", tick / (tick < 1e6 ? 1e3 : 1e6),
			 tick < 1e6 ? "k" : "M");
	else if (axis->scale != SCALE_PERCENTILE)
		snprintf(words.text, sizeof(words.text), "%.7g", tick);
	else if (tick < axis->high - 0.5)
		snprintf(words.text, sizeof(words.text), "%g%%", 100 * (1 - pow(10, -tick)));
	return words;
}
