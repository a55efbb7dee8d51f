#pragma once

#include "report/sink.h"

#include <stdint.h>

/*
 * Builds a json-c tree with no check at each step: once an allocation has failed, the tree is
 * broken, further additions do nothing, and writing it fails.
 */
struct tree {
	struct json_object *root;
	bool broken;
};

struct node {
	struct tree *tree;
	struct json_object *object;
};

/* Starts a tree, which must stay where it is. */
struct node tree_open_object(struct tree *tree);

/* One key a line and unindented, as scripts expect of stock; an array of numbers takes one line. */
int tree_write(const struct tree *tree, struct sink *sink);

/* The two halves of that, with no line end. The text is the tree's; nullptr is a failure. */
const char *tree_text(const struct tree *tree);
void tree_text_write(const char *text, size_t bytes, struct sink *sink);

/* As one line. */
int tree_write_line(const struct tree *tree, struct sink *sink);

void tree_close(struct tree *tree);

/* The key must outlive the tree. It is nullptr to append to an array. */
struct node node_object(struct node parent, const char *key);
struct node node_array(struct node parent, const char *key);
void node_flag(struct node parent, const char *key, bool flag);
void node_count(struct node parent, const char *key, uint64_t count);

/* The array under that key, which is added if it is not there yet. */
struct node node_column(struct node parent, const char *key);

/* What is not finite becomes null. */
void node_number(struct node parent, const char *key, double number);
void node_formatted(struct node parent, const char *key, double number, const char *format);

/* Bytes that are not UTF-8 become question marks. */
void node_text(struct node parent, const char *key, const char *text);

/* Adds another tree's root, which both then share. */
void node_share(struct node parent, const char *key, const struct tree *tree);
