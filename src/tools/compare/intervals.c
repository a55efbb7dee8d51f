#include "tools/compare/intervals.h"

#include "tools/compare/student.h"

#include <math.h>

/* Figures are rounded to about 0.1%, so repeats that are equal do not show that there is no noise.
 */
#define LEAST_VARIANCE 1e-6

/* What a case's own repeats say. All variances are of the logarithm of one repeat. */
struct noise {
	double variance;
	double weight;		/* times that, the variance of the change */
	double degrees;		/* of freedom, by Welch; 0 if it has no repeats */
	double nominal_degrees; /* were both sides equally noisy */
};

/* What the cases of one figure say together. */
struct prior {
	double variance, degrees;
};

static double satterthwaite(double first, double first_count, double second, double second_count)
{
	return (first + second) * (first + second) /
	       (first * first / (first_count - 1) + second * second / (second_count - 1));
}

static struct noise noise_of(const struct change *change)
{
	double n = (double)change->before.count, m = (double)change->after.count;
	double before = fmax(change->before.log_variance, LEAST_VARIANCE);
	double after = fmax(change->after.log_variance, LEAST_VARIANCE);
	double weight = 1 / n + 1 / m;

	/* A single run is taken to be as noisy as the other side's. */
	if (n == 1 || m == 1)
		return (struct noise){ fmax(before, after), weight, n + m - 2, n + m - 2 };
	return (struct noise){ (before / n + after / m) / weight, weight,
			       satterthwaite(before / n, n, after / m, m),
			       satterthwaite(1 / n, n, 1 / m, m) };
}

/* By the recurrences and asymptotic series of DLMF 5.5.2, 5.11.2, 5.15.5 and 5.15.8. */
static double digamma(double x)
{
	return x < 8 ? digamma(x + 1) - 1 / x : log(x) - 1 / (2 * x) - 1 / (12 * x * x);
}

static double trigamma(double x)
{
	return x < 8 ? trigamma(x + 1) + 1 / (x * x) : (1 + 1 / (2 * x) + 1 / (6 * x * x)) / x;
}

/* How far the logarithm of an estimated variance falls short, on average. */
static double log_bias(double degrees)
{
	return digamma(degrees / 2) - log(degrees / 2);
}

/*
 * Empirical Bayes, by the moments of the log variances. The more their scatter exceeds what
 * sampling explains, the less the cases say about each other.
 */
static struct prior prior_of(const struct change *changes, size_t count, enum figure figure)
{
	double cases = 0, sum = 0, squares = 0, sampling = 0;

	for (size_t i = 0; i < count; i++) {
		struct noise noise = noise_of(&changes[i]);

		if (changes[i].figure != figure || !noise.degrees)
			continue;

		double logarithm = log(noise.variance) - log_bias(noise.nominal_degrees);

		cases++;
		sum += logarithm;
		squares += logarithm * logarithm;
		sampling += trigamma(noise.nominal_degrees / 2);
	}
	if (cases < 2)
		return (struct prior){ 0 };

	double excess = (squares - sum * sum / cases) / (cases - 1) - sampling / cases;
	/* A few cases may look alike by chance, so each adds one degree of freedom at most. */
	double low = 0, high = cases - 1;

	while (high - low > 1e-3) {
		double middle = (low + high) / 2;

		*(trigamma(middle / 2) > excess ? &low : &high) = middle;
	}
	return (struct prior){ exp(sum / cases + log_bias(high)), high };
}

static void set_interval(struct change *change, const struct prior *prior, double tail)
{
	struct noise noise = noise_of(change);
	double degrees = noise.degrees + prior->degrees;

	change->share = change->after.typical / change->before.typical - 1;
	change->low = change->high = NAN;
	if (!noise.degrees)
		return;

	double pooled =
		(noise.variance * noise.degrees + prior->variance * prior->degrees) / degrees;
	/* Quiet neighbours must not vouch for a case that is visibly noisy. */
	double variance = fmax(pooled, noise.variance);
	double reach =
		exp(fmin(student_critical(tail, degrees) * sqrt(variance * noise.weight), 50));

	change->low = (1 + change->share) / reach - 1;
	change->high = (1 + change->share) * reach - 1;
}

/* Positive for a change for the worse. */
static double loss(const struct change *change, double share)
{
	return change->figure == FIGURE_BANDWIDTH ? -share : share;
}

static enum outcome outcome_of(const struct change *change, double threshold)
{
	if (fabs(change->share) <= threshold)
		return OUTCOME_UNCHANGED;
	if (change->low > 0 || change->high < 0)
		return change->worse ? OUTCOME_REGRESSED : OUTCOME_IMPROVED;
	return isnan(change->low) ? OUTCOME_UNJUDGED : OUTCOME_NOISY;
}

void intervals_judge(struct change *changes, size_t count, double threshold)
{
	struct prior priors[FIGURE_COUNT];
	double with_repeats = 0;

	for (int figure = 0; figure < FIGURE_COUNT; figure++)
		priors[figure] = prior_of(changes, count, figure);
	for (size_t i = 0; i < count; i++)
		with_repeats += noise_of(&changes[i]).degrees > 0;

	/* Bonferroni: the cases share the risk, and each splits its part between two ends. */
	double tail = (1 - CONFIDENCE) / 2 / fmax(with_repeats, 1);

	for (size_t i = 0; i < count; i++) {
		set_interval(&changes[i], &priors[changes[i].figure], tail);
		changes[i].worse = loss(&changes[i], changes[i].share) > 0;
		changes[i].outcome = outcome_of(&changes[i], threshold);
	}
}

bool change_could_hide(const struct change *change, double threshold)
{
	return fmax(loss(change, change->low), loss(change, change->high)) > threshold;
}
