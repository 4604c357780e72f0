// What `paddle/extension.h` declares, defined over Python's C API. It is compiled once, as one
// unit, and linked into each library of operators.
//
// Tensors are torch's Python objects, and whatever makes or computes one is asked of `host.py`.
// So no library depends on torch's ABI, and tensor functions give the same numbers as in Python.
#include "python.h"
// Each of these builds on those above it.
#include "support.h"
#include "tensors.h"
#include "calls.h"
#include "library.h"
