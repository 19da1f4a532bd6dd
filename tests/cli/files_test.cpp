#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(files)

namespace {

using call = std::pair<std::string, value>;

call reading(const std::string& path) {
  return {"read_file", {{"path", path}}};
}

call writing(const std::string& path, const std::string& content) {
  return {"write_file", {{"path", path}, {"content", content}}};
}

call editing(const std::string& path, const char* from, const char* to) {
  return {"str_replace", {{"path", path}, {"old_str", from}, {"new_str", to}}};
}

} // namespace

PROVIDER_TEST_CASE(
    content_arrives_byte_for_byte_at_the_same_workspace_as_commands_use,
    cli_fixture, all_providers) {
  const auto content =
      times(20'000, std::string{"EOF\n'\"$(id)é\0\r\n", 16}) + "end";
  const auto shown = results_of(
      {writing("/workspace/new dir/it's.txt", content),
       sh("cd '/workspace/new dir' && cat it?s.txt | wc -c && tail -c 19 *"),
       writing("small", " /workspace\n\n"),
       reading("/workspace/small"),
       {"list_files", value::object()}});
  BOOST_TEST(shown[1] == "320003\n" + content.substr(content.size() - 19));
  BOOST_TEST(shown[3] == " /workspace\n\n");
  BOOST_TEST(shown[4] == "new dir/\nsmall");
}

PROVIDER_TEST_CASE(no_path_or_link_leads_out, cli_fixture, file_mechanisms) {
  const auto outside = folder.write("outside", "private").string();
  const auto shown = results_of(
      {sh("ln -s " + outside +
          " abs; ln -s ../x rel; ln -s .. up; ln -s self self; mkfifo pipe"),
       reading("abs"),
       writing("abs", "x"),
       writing("rel", "x"),
       writing("up/x", "x"),
       reading(outside),
       writing("/workspace/../x", "x"),
       reading("self"),
       reading("pipe"),
       writing("pipe", "x"),
       {"list_files", {{"path", "up"}}}});
  for (std::size_t at = 1; at < shown.size(); ++at)
    BOOST_TEST(shown[at].starts_with("Error"), shown[at]);
  BOOST_TEST(folder.read("outside") == "private");
}

PROVIDER_TEST_CASE(
    a_write_goes_through_a_link_that_stays_inside_and_keeps_the_mode,
    cli_fixture, file_mechanisms) {
  const auto shown =
      results_of({sh("mkdir d; touch d/f; chmod 750 d/f; ln -s /workspace/d/f "
                     "abs; ln -s d rel"),
                  writing("abs", "new"), reading("rel/../rel/f"),
                  sh("test -L abs && stat -c %a d/f && ls -A d")});
  BOOST_TEST(shown[2] == "new");
  BOOST_TEST(shown[3] == "750\nf\n");
}

PROVIDER_TEST_CASE(a_long_file_says_how_to_read_on, cli_fixture,
                   file_mechanisms) {
  const auto shown = results_of(
      {sh("seq 100000 > f; yes | tr -d '\\n' | head -c 50000 > line"),
       reading("f"),
       {"read_file", {{"path", "f"}, {"offset", 6775}, {"limit", "2"}}},
       {"read_file", {{"path", "f"}, {"offset", 100000}}},
       reading("line")});
  BOOST_TEST(shown[1].ends_with("\n6775\n[The file has 588895 bytes and goes "
                                "on: read on with offset=6775.]"));
  BOOST_TEST(shown[2] == "6776\n6777\n");
  BOOST_TEST(shown[3].starts_with("Error"));
  BOOST_TEST(has(shown[4].substr(32000), "Line 1 is too long"));
}

PROVIDER_TEST_CASE(a_replacement_needs_exactly_one_match, cli_fixture,
                   file_mechanisms) {
  const auto shown = results_of({writing("f", "aaa b"), editing("f", "aa", "x"),
                                 editing("f", "z", "x"), editing("f", "", "x"),
                                 editing("f", "b", "$&"), reading("f")});
  BOOST_TEST(has(shown[1], "more than once"));
  BOOST_TEST(has(shown[2], "does not occur"));
  BOOST_TEST(shown[3].starts_with("Error"));
  BOOST_TEST(shown[5] == "aaa $&");
}

PROVIDER_TEST_CASE(
    a_write_from_a_stale_read_is_refused_until_the_file_is_read_again,
    cli_fixture, file_mechanisms) {
  const auto shown = results_of(
      {writing("f", "one"), editing("f", "one", "two"), writing("f", "three"),
       sh("printf other > f"), writing("/workspace/./f", "stale"), reading("f"),
       writing("f", "fresh")});
  BOOST_TEST(shown[2] == "Wrote f");
  BOOST_TEST(has(shown[4], "read it again"));
  BOOST_TEST(shown[5] == "other");
  BOOST_TEST(shown[6] == "Wrote f");
}

PROVIDER_TEST_CASE(parallel_edits_of_one_file_all_land, cli_fixture,
                   file_mechanisms) {
  folder.write("items", "a\nb\nc\nd\ne\nf\n");
  BOOST_TEST(output_of(flow("run: printf abcdef > f, {tool: str_replace, args: "
                            "{path: f, old_str: '{{item}}', "
                            "new_str: .}, loop: {from_file: items, parallel: "
                            "true}}, run: cat f")) == "......");
}

PROVIDER_TEST_CASE(a_glob_gives_files_in_byte_order, cli_fixture,
                   file_mechanisms) {
  BOOST_TEST(
      output_of(
          flow("run: 'mkdir -p s/d.c .git; touch a.c B.c s/d.c/e.c .git/f.c "
               "g.h; ln -s . loop', "
               "{run: 'echo {{item}}', loop: {glob: '/workspace/**/*.c'}}")) ==
      "B.c\na.c\ns/d.c/e.c");
}

PROVIDER_TEST_CASE(a_glob_gives_the_links_that_lead_to_a_file_inside,
                   cli_fixture, file_mechanisms) {
  BOOST_TEST(
      output_of(
          flow("run: 'mkdir d; touch a.c; ln -s a.c l.c; ln -s a.c l.h; "
               "ln -s d folder.c; ln -s gone dangling.c; ln -s self.c self.c; "
               "ln -s $(command -v sh) outside.c', "
               "{run: 'echo {{item}}', loop: {glob: '*.c'}}")) == "a.c\nl.c");
}

BOOST_AUTO_TEST_SUITE_END()
