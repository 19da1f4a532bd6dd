// The suite spends much of its time waiting, so CTest runs it in shards side by
// side, each with services of its own. TROUPE_TEST_SHARD=2/3 takes the second
// of every three cases.

#include <sstream>

#include <boost/test/tree/traverse.hpp>
#include <boost/test/tree/visitor.hpp>

#include "tests/support/requirement.hpp"

namespace {

namespace boost_test = boost::unit_test;

struct case_lister : boost_test::test_tree_visitor {
  using test_tree_visitor::visit;
  void visit(const boost_test::test_case& next) override {
    ids.push_back(next.p_id);
  }

  std::vector<boost_test::test_unit_id> ids;
};

struct one_shard {
  one_shard() {
    std::size_t shard = 0;
    std::size_t shards = 0;
    char slash = 0;
    std::istringstream wanted{
        troupe::core::test::suite_variable("TROUPE_TEST_SHARD")};
    if (!(wanted >> shard >> slash >> shards))
      return;
    case_lister all;
    traverse_test_tree(boost_test::framework::master_test_suite(), all);
    for (std::size_t at = 0; at < all.ids.size(); ++at)
      if (at % shards + 1 != shard)
        leave_out(all.ids[at]);
  }

  /// Disabling a case keeps it from running. Removing it keeps the report from
  /// counting it as skipped, which it is not: another shard runs it.
  static void leave_out(boost_test::test_unit_id id) {
    auto& other = boost_test::framework::get<boost_test::test_case>(id);
    other.p_run_status.value = boost_test::test_unit::RS_DISABLED;
    boost_test::framework::get<boost_test::test_suite>(other.p_parent_id)
        .remove(id);
  }
};

} // namespace

BOOST_TEST_GLOBAL_FIXTURE(one_shard);
