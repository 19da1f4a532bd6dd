#include "providers/sandboxes/examined_images.hpp"

#include <boost/test/unit_test.hpp>

using namespace troupe::core;
using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(an_examined_image, examined_images)

BOOST_AUTO_TEST_CASE(keeps_its_answer_for_a_minute) {
  const time_point start;
  BOOST_TEST(has_a_workspace("a", start, [] { return true; }));
  BOOST_TEST(!has_a_workspace("b", start, [] { return false; }));
  BOOST_TEST(has_a_workspace("a", start + 59s, [] { return false; }));
  BOOST_TEST(!has_a_workspace("a", start + 60s, [] { return false; }));
}

BOOST_AUTO_TEST_CASE(is_not_examined_twice_at_once) {
  BOOST_TEST(has_a_workspace("a", {}, [this] {
    return !has_a_workspace("a", time_point{1h}, [] { return true; });
  }));
}

BOOST_AUTO_TEST_SUITE_END()
