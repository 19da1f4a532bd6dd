// Cases for the faults that tests/fuzz/model_streams.cpp found.

#include "tests/providers/models/wire/streams.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(fuzz_findings)

BOOST_AUTO_TEST_CASE(what_follows_the_end_of_a_stream_is_never_quoted) {
  for (const auto* format : wire_formats)
    BOOST_TEST(meaning(*format, "hello\n" + data("[DONE]") + "more") ==
               "fail: its answer is not a model's reply; check the server's "
               "address: hello\ndata: [DONE]");
}

BOOST_AUTO_TEST_SUITE_END()
