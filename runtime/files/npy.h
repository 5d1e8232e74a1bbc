// NumPy's .npy format: a magic string, a version, the size of a header, that header, which is a
// Python dictionary, and then the elements.
#pragma once

#include "io/port.h"

#define WEFT_NPY_MAGIC "\x93NUMPY"
enum { WEFT_NPY_MAGIC_SIZE = sizeof WEFT_NPY_MAGIC - 1, WEFT_NPY_MOST_AXES = 64 };

typedef struct {
  char kind; // 'b' for booleans, 'i', 'u' or 'f'
  int item_size;
  bool is_big_endian, is_fortran_order;
  int axis_count;
  int64_t shape[WEFT_NPY_MOST_AXES];
  int64_t length; // the number of elements, whose size in bytes fits too
} WeftNpyHeader;

// Leaves the port at the first element. Fails if its file is too short for them all.
WeftNpyHeader weft_npy_header(WeftPort *port);
