#pragma once

// All of the library but its actors, which are in <troupe/caf.hpp>.

#include <troupe/runtime.hpp>
