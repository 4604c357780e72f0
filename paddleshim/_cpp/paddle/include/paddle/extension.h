// The C++ API of Paddle's custom operators, as paddleshim provides it. docs/cpp.md lists it.
//
// Neither torch's headers nor Python's are included, so an operator compiles in a few seconds and
// does not depend on torch's ABI. What is only declared here is defined in ../../libs.
#pragma once

// Operators written for Paddle count on its header to bring these in.
// The C headers matter too: without them, a plain `abs(1.5f)` would be the one for integers.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "paddleshim/dispatch.h"
#include "paddleshim/errors.h"
#include "paddleshim/functions.h"
#include "paddleshim/numbers.h"
#include "paddleshim/operators.h"
#include "paddleshim/tensor.h"
