/* rdmaperf-fabric: the tests, between many ranks at once. */
#include "tools/fabric/fabric.h"

int main(int argc, char **argv)
{
	struct fabric fabric;

	if (fabric_configure(&fabric, argc, argv) || fabric_open(&fabric))
		goto cleanup;
	fabric_run(&fabric);
cleanup:
	return fabric_close(&fabric);
}
