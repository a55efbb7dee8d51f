#pragma once

#include <stddef.h>

/*
 * How noise is spread over many cases, with no shape assumed: a share of them at each of some
 * levels of variance, fitted by maximum likelihood.
 */

#define MIXTURE_LEVELS 40

/* A variance as estimated from normal samples. */
struct estimate {
	double variance, degrees;
};

struct mixture {
	double variances[MIXTURE_LEVELS], shares[MIXTURE_LEVELS];
};

/* Variances and degrees of freedom are above 0. Fails only for want of memory. */
int mixture_fit(struct mixture *mixture, const struct estimate *estimates, size_t count);

/* What a normal error of such a case exceeds with probability `tail`, given its own estimate. */
double mixture_critical(const struct mixture *mixture, struct estimate own, double tail);
