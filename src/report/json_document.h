#pragma once

#include "report/figures.h"
#include "report/json_node.h"

#include <time.h>

/* The parts of a document that describe the process, for any program that writes one. */

/* `schema`, `versions`, `started` and `role`. */
void json_put_preamble(struct node document, const struct config *config, time_t started);

/* `hosts` and `setting`. */
void json_put_setting(struct node document, const struct setting *setting);

/* `options` and `options_given`. */
void json_put_options(struct node document, const struct config *config);

/* The process's failure, or its lack of one. */
void json_put_verdict(struct node verdict);
