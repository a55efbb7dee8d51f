#include "tools/compare/intervals.h"

#include "base/allocate.h"
#include "tools/compare/mixture.h"
#include "tools/compare/student.h"

#include <math.h>
#include <stdlib.h>

/* Figures are rounded to about 0.1%, so repeats that are equal do not show that there is no noise.
 */
#define LEAST_VARIANCE 1e-6

/* Fewer cases than this do not show the shape of their noise. */
#define CASES_FOR_MIXTURE 100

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
	bool has_mixture; /* in place of those two */
	struct mixture mixture;
};

/* Of being wrong at one end of one interval. */
struct risk {
	double tail;
	double normal_critical; /* in deviations, were the noise known */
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
static struct prior prior_by_moments(const struct estimate *estimates, size_t count)
{
	double cases = (double)count, sum = 0, squares = 0, sampling = 0;

	for (size_t i = 0; i < count; i++) {
		double logarithm = log(estimates[i].variance) - log_bias(estimates[i].degrees);

		sum += logarithm;
		squares += logarithm * logarithm;
		sampling += trigamma(estimates[i].degrees / 2);
	}
	if (cases < 2)
		return (struct prior){};

	double excess = (squares - sum * sum / cases) / (cases - 1) - sampling / cases;
	/* A few cases may look alike by chance, so each adds one degree of freedom at most. */
	double low = 0, high = cases - 1;

	while (high - low > 1e-3) {
		double middle = (low + high) / 2;

		*(trigamma(middle / 2) > excess ? &low : &high) = middle;
	}
	return (struct prior){ .variance = exp(sum / cases + log_bias(high)), .degrees = high };
}

static int find_prior(struct prior *prior, const struct change *changes, size_t count,
		      enum figure figure)
{
	struct estimate *estimates = allocate(count, sizeof(*estimates), "the comparison");
	size_t cases = 0;
	int result = 0;

	if (!estimates)
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (changes[i].figure != figure)
			continue;

		struct noise noise = noise_of(&changes[i]);

		if (noise.degrees)
			estimates[cases++] =
				(struct estimate){ noise.variance, noise.nominal_degrees };
	}
	prior->has_mixture = cases >= CASES_FOR_MIXTURE;
	if (prior->has_mixture)
		result = mixture_fit(&prior->mixture, estimates, cases);
	else
		*prior = prior_by_moments(estimates, cases);
	free(estimates);
	return result;
}

/*
 * The error that one repeat's noise exceeds with the risk's probability. Quiet neighbours must not
 * vouch for a case that is visibly noisy, so its own variance is the least that is assumed.
 */
static double critical_error(const struct noise *noise, const struct prior *prior,
			     const struct risk *risk)
{
	if (prior->has_mixture)
		return fmax(mixture_critical(&prior->mixture,
					     (struct estimate){ noise->variance, noise->degrees },
					     risk->tail),
			    risk->normal_critical * sqrt(noise->variance));

	double degrees = noise->degrees + prior->degrees;
	double pooled =
		(noise->variance * noise->degrees + prior->variance * prior->degrees) / degrees;

	return student_critical(risk->tail, degrees) * sqrt(fmax(pooled, noise->variance));
}

static void set_interval(struct change *change, const struct prior *prior, const struct risk *risk)
{
	struct noise noise = noise_of(change);

	change->share = change->after.typical / change->before.typical - 1;
	change->low = change->high = NAN;
	if (!noise.degrees)
		return;

	double reach = exp(fmin(critical_error(&noise, prior, risk) * sqrt(noise.weight), 50));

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

int intervals_judge(struct change *changes, size_t count, double threshold)
{
	struct prior priors[FIGURE_COUNT];
	double with_repeats = 0;

	for (int figure = 0; figure < FIGURE_COUNT; figure++)
		if (find_prior(&priors[figure], changes, count, figure))
			return -1;
	for (size_t i = 0; i < count; i++)
		with_repeats += noise_of(&changes[i]).degrees > 0;

	/* Bonferroni: the cases share the risk, and each splits its part between two ends. */
	double tail = (1 - CONFIDENCE) / 2 / fmax(with_repeats, 1);
	struct risk risk = { tail, student_critical(tail, 1e6) };

	for (size_t i = 0; i < count; i++) {
		set_interval(&changes[i], &priors[changes[i].figure], &risk);
		changes[i].worse = loss(&changes[i], changes[i].share) > 0;
		changes[i].outcome = outcome_of(&changes[i], threshold);
	}
	return 0;
}

bool change_could_hide(const struct change *change, double threshold)
{
	return fmax(loss(change, change->low), loss(change, change->high)) > threshold;
}
