#pragma once

#include "report/figures.h"
#include "report/json_node.h"
#include "report/sink.h"

/* What stock prints above its table, and repeats in the JSON's `test_info`. */

void banner_print_box(struct sink *sink);
void banner_print(struct sink *sink, const struct config *config, const struct setting *setting);
void banner_print_address(struct sink *sink, const struct config *config,
			  const struct qp_address *address, bool local);

void banner_put_json(struct node info, const struct config *config, const struct setting *setting);
