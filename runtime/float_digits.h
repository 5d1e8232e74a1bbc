// The C++ library's conversions between floats and decimal text. They are many times faster than
// the C library's, and find the shortest digits that read back.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Writes a finite float as D[.DDD]e±XX, and gives the end.
char *weft_shortest_digits(double x, char *text, char *limit);
// Reads all of an unsigned decimal, which must be well formed. Gives -1 if it is out of range.
double weft_read_decimal(const char *text, const char *end);

#ifdef __cplusplus
}
#endif
