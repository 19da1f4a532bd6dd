// The suite mostly waits, so CTest runs it in parts side by side, each with
// services of its own. TROUPE_TEST_PART=2/3 takes the second of every three
// cases.

#include <cstdlib>
#include <sstream>

#include <boost/test/tree/traverse.hpp>
#include <boost/test/tree/visitor.hpp>
#include <boost/test/unit_test.hpp>

namespace {

namespace boost_test = boost::unit_test;

struct one_part : boost_test::test_tree_visitor {
  one_part() {
    if (const char* wanted = std::getenv("TROUPE_TEST_PART")) {
      char slash = 0;
      std::istringstream{wanted} >> part >> slash >> parts;
      traverse_test_tree(boost_test::framework::master_test_suite(), *this);
    }
  }

  using test_tree_visitor::visit;
  void visit(const boost_test::test_case& next) override {
    if (seen++ % parts + 1 != part)
      boost_test::framework::get<boost_test::test_case>(next.p_id)
          .p_run_status.value = boost_test::test_unit::RS_DISABLED;
  }

  int part = 1;
  int parts = 1;
  int seen = 0;
};

} // namespace

BOOST_TEST_GLOBAL_FIXTURE(one_part);
