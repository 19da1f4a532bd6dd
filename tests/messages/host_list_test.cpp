#include <boost/test/unit_test.hpp>

#include "messages/values/host_list.hpp"

using namespace troupe::core;

BOOST_AUTO_TEST_SUITE(host_lists)

BOOST_AUTO_TEST_CASE(an_entry_has_one_spelling) {
  for (const auto& [written, canonical] :
       {std::pair{" PyPI.org. ", "pypi.org"},
        {"*.A.test:443", "*.a.test:443"},
        {"2001:DB8:0::1", "[2001:db8::1]"},
        {"[::ffff:10.0.0.5]:80", "10.0.0.5:80"}})
    BOOST_TEST(host_rule::parse(written).value().written() == canonical);
}

BOOST_AUTO_TEST_CASE(what_a_resolver_could_misread_is_no_entry) {
  for (const char* written :
       {"", "*", "*.", "a.*.b", "*.10.0.0.5", "2130706433", "0x7f.1", "127.1",
        "0x7f000001", "010.0.0.1", "a..b", "a b", "u@a", "a:65536",
        "a:", "10.0.0.0/8", "fe80::1%lo"})
    BOOST_TEST(!host_rule::parse(written).has_value(), written);
}

BOOST_AUTO_TEST_CASE(special_addresses_are_not_public_in_any_wrapping) {
  for (const char* address : {"0.0.0.0",
                              "10.255.255.255",
                              "100.64.0.0",
                              "127.0.0.2",
                              "169.254.7.7",
                              "172.16.0.0",
                              "172.31.255.255",
                              "192.168.0.1",
                              "198.19.0.1",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "::127.0.0.1",
                              "::ffff:10.0.0.1",
                              "64:ff9b::a00:1",
                              "2002:a00:1::",
                              "2001::1",
                              "fd00::1",
                              "fe80::1",
                              "ff02::1",
                              ""})
    BOOST_TEST(!is_public_address(address), address);
  for (const char* address : {"11.0.0.1", "100.128.0.0", "172.15.255.255",
                              "172.32.0.0", "64:ff9b::b00:1", "2600::1"})
    BOOST_TEST(is_public_address(address), address);
}

BOOST_AUTO_TEST_SUITE_END()
