#include "tools/compare/mixture.h"

#include "base/allocate.h"

#include <math.h>
#include <stdlib.h>

/* From an even start. Stopping early leaves too much on the noisy levels, which is the safe side.
 */
#define FITTING_STEPS 50

/* The levels go this far beyond the highest estimate, which may have come out low. */
#define HEADROOM 8

/* How well each level explains the estimate (chi-squared), where a perfect match is 1. */
static void find_likelihoods(const struct mixture *mixture, struct estimate estimate,
			     double likelihoods[MIXTURE_LEVELS])
{
	double step = log(mixture->variances[1] / mixture->variances[0]);
	double first = log(estimate.variance / mixture->variances[0]);

	/* A sharper estimate could fall between two levels, and be explained by neither. */
	double degrees = fmin(estimate.degrees, 8 / (step * step));

	for (int level = 0; level < MIXTURE_LEVELS; level++)
		likelihoods[level] = exp(
			degrees / 2 *
			(1 + first - level * step - estimate.variance / mixture->variances[level]));
}

static double total_weight(const struct mixture *mixture, const double *likelihoods)
{
	double total = 0;

	for (int level = 0; level < MIXTURE_LEVELS; level++)
		total += mixture->shares[level] * likelihoods[level];
	return total;
}

/* A step of expectation-maximisation. One imagined case is spread evenly, so no level is ruled out.
 */
static void refit(struct mixture *mixture, const double *likelihoods, size_t count)
{
	double sums[MIXTURE_LEVELS] = {};

	for (size_t i = 0; i < count; i++, likelihoods += MIXTURE_LEVELS) {
		double scale = 1 / total_weight(mixture, likelihoods);

		for (int level = 0; level < MIXTURE_LEVELS; level++)
			sums[level] += likelihoods[level] * scale;
	}
	for (int level = 0; level < MIXTURE_LEVELS; level++)
		mixture->shares[level] =
			(mixture->shares[level] * sums[level] + 1.0 / MIXTURE_LEVELS) /
			((double)count + 1);
}

int mixture_fit(struct mixture *mixture, const struct estimate *estimates, size_t count)
{
	double *likelihoods = allocate(count, MIXTURE_LEVELS * sizeof(double), "the comparison");
	double least = INFINITY, most = 0;

	if (!likelihoods)
		return -1;
	for (size_t i = 0; i < count; i++) {
		least = fmin(least, estimates[i].variance);
		most = fmax(most, estimates[i].variance * HEADROOM);
	}
	for (int level = 0; level < MIXTURE_LEVELS; level++) {
		mixture->variances[level] =
			least * pow(most / least, level / (MIXTURE_LEVELS - 1.0));
		mixture->shares[level] = 1.0 / MIXTURE_LEVELS;
	}
	for (size_t i = 0; i < count; i++)
		find_likelihoods(mixture, estimates[i], likelihoods + i * MIXTURE_LEVELS);
	for (int step = 0; step < FITTING_STEPS; step++)
		refit(mixture, likelihoods, count);
	free(likelihoods);
	return 0;
}

double mixture_critical(const struct mixture *mixture, struct estimate own, double tail)
{
	double likelihoods[MIXTURE_LEVELS];

	find_likelihoods(mixture, own, likelihoods);

	double wanted = tail * total_weight(mixture, likelihoods), error = sqrt(own.variance);

	/* Newton's method on the logarithm of the tail, by steps of a factor of two at most. */
	for (int step = 0; step < 100; step++) {
		double beyond = 0, density = 0;

		for (int level = 0; level < MIXTURE_LEVELS; level++) {
			double weight = mixture->shares[level] * likelihoods[level];
			double x = error / sqrt(2 * mixture->variances[level]);

			/* These add nothing that would show. */
			if (x > 6 || weight < wanted * 1e-5)
				continue;
			beyond += weight * erfc(x) / 2;
			density += weight * x * exp(-x * x) / sqrt(M_PI);
		}

		double move = beyond > 0 ? log(beyond / wanted) * beyond / density : -1;

		error *= exp(fmax(fmin(move, M_LN2), -M_LN2));
		if (fabs(move) < 1e-3)
			break;
	}
	return error;
}
