#pragma once

// Includes the whole library except the actor interface, which is in
// <troupe/caf.hpp>.

#include <troupe/runtime.hpp>
