#pragma once

/* Each takes the arguments from its own name on, and returns the exit status. */

int check_main(int argc, char **argv);
int qualify_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int compare_main(int argc, char **argv);
int report_main(int argc, char **argv);
