#pragma once

/* The value that Student's t exceeds with probability `tail`, which is below one half. */
double student_critical(double tail, double degrees);
