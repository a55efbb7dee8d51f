#pragma once

/* The stock release whose options, output and protocol we speak. Ours is PACKAGE_VERSION. */
#define STOCK_LEVEL "6.29"
