// The suite mostly waits, so CTest runs its halves side by side, each with
// services of its own. TROUPE_TEST_HALF, 0 or 1, takes every other case.

#include <cstdlib>

#include <boost/test/tree/traverse.hpp>
#include <boost/test/tree/visitor.hpp>
#include <boost/test/unit_test.hpp>

namespace {

namespace boost_test = boost::unit_test;

struct one_half : boost_test::test_tree_visitor {
  one_half() {
    if (const char* half = std::getenv("TROUPE_TEST_HALF")) {
      takes_the_next = half == std::string{"0"};
      traverse_test_tree(boost_test::framework::master_test_suite(), *this);
    }
  }

  using test_tree_visitor::visit;
  void visit(const boost_test::test_case& next) override {
    if (!std::exchange(takes_the_next, !takes_the_next))
      boost_test::framework::get<boost_test::test_case>(next.p_id)
          .p_run_status.value = boost_test::test_unit::RS_DISABLED;
  }

  bool takes_the_next = true;
};

} // namespace

BOOST_TEST_GLOBAL_FIXTURE(one_half);
