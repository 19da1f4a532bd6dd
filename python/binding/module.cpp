#include "python/binding/binding.hpp"

NB_MODULE(_core, into) {
  // Sandboxes that a program never stopped are no fault of the binding's.
  nanobind::set_leak_warnings(false);
  troupe::python::bind_calls(into);
  troupe::python::bind_sandbox(into);
  troupe::python::bind_runs(into);
}
