#pragma once

#include "options/workload.h"

/* Each takes the arguments from its own name on, and returns the exit status. */

int check_main(int argc, char **argv);
int qualify_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int compare_main(int argc, char **argv);
int report_main(int argc, char **argv);

/* Runs one side of a test in this process, as its ib_* program would. */
int test_main(enum test test, int argc, char **argv);
