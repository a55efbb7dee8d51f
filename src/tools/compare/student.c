#include "tools/compare/student.h"

#include <math.h>

/* The regularised incomplete beta function, by its continued fraction (DLMF 8.17.22). */
static double incomplete_beta(double x, double a, double b)
{
	if (x > (a + 1) / (a + b + 2))
		return 1 - incomplete_beta(1 - x, b, a);

	double front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a;
	double fraction = 1, upper = 1, lower = 0;

	/* Lentz's method. */
	for (int step = 1; step < 1000; step++) {
		int m = step / 2;
		double term = step % 2 ? -(a + m) * (a + b + m) : m * (b - m);

		term *= x / ((a + step - 1) * (a + step));
		upper = 1 + term / upper;
		lower = 1 / (1 + term * lower);
		fraction *= upper * lower;
		if (fabs(upper * lower - 1) < 1e-10)
			break;
	}
	return front / fraction;
}

double student_critical(double tail, double degrees)
{
	double log_scale =
		lgamma((degrees + 1) / 2) - lgamma(degrees / 2) - log(degrees * M_PI) / 2;
	double t = sqrt(-2 * log(tail));

	/* Newton's method on the logarithms of t and of its tail, where the curve is concave. */
	for (int step = 0; step < 100; step++) {
		double beyond = incomplete_beta(degrees / (degrees + t * t), degrees / 2, 0.5) / 2;
		double density = exp(log_scale - (degrees + 1) / 2 * log1p(t * t / degrees));
		double move = log(beyond / tail) * beyond / (density * t);

		t *= exp(move);
		if (fabs(move) < 1e-7)
			break;
	}
	return t;
}
