#include "providers/sandboxes/shell_adapter/shell_channel.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;

namespace {

/// A sandbox that prints the same text for every script.
struct printing_sandbox final : plain_sandbox {
  result<std::string> provision(const sandbox_spec&) override { return "/w"; }
  result<execution> execute(const std::string&) override {
    return execution{0, printed, ""};
  }
  result<void> shutdown() override { return {}; }

  std::string printed = "/w\n/own\n";
};

} // namespace

BOOST_AUTO_TEST_SUITE(shell_channels)

BOOST_AUTO_TEST_CASE(a_download_with_noise_in_it_fails_the_call) {
  printing_sandbox box;
  const shell_channel shell{box, "/w", 1000};
  box.printed = "aGVs\r\nbG8=\r\n";
  BOOST_TEST(shell.download("file", 0, 100) == "hello");
  box.printed = "aGVs\n[output truncated]\nbG8=\n";
  BOOST_CHECK_THROW(shell.download("file", 0, 100), shell_channel::failure);
}

BOOST_AUTO_TEST_SUITE_END()
