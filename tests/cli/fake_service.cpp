#include "tests/cli/fake_service.hpp"

#include <memory>
#include <stdexcept>

#include <curl/curl.h>
#include <sys/wait.h>

#include "providers/io/environment.hpp"
#include "providers/io/spawn.hpp"

namespace troupe::core::test {
namespace {

std::size_t gather_reply(char* bytes, std::size_t, std::size_t size,
                         void* reply) {
  static_cast<std::string*>(reply)->append(bytes, size);
  return size;
}

} // namespace

fake_service::fake_service(const std::string& vendor, int rate)
    : variables{{"TROUPE_HOSTED_RATE", std::to_string(rate)}} {
  const auto host = environment::of_this_process();
  auto python = host.first_of({"TROUPE_TEST_PYTHON"});
  if (python.empty())
    python = "python3";
  const std::vector<std::string> command{python, "-B", "-m", "tests.fakes",
                                         vendor};
  auto given = variables;
  given["PATH"] = host.first_of({"PATH"});
  given["PYTHONPATH"] = TROUPE_SOURCE;
  pipe_ends input;
  pipe_ends output;
  process_ =
      spawn_process(python.c_str(), c_strings(command).data(),
                    c_strings(environment{given}.entries()).data(),
                    {input.reading.get(), output.writing.get(), STDERR_FILENO});
  input_ = std::move(input.writing);
  output.writing = {};

  std::string line;
  for (char next = 0;
       ::read(output.reading.get(), &next, 1) == 1 && next != '\n';)
    line += next;
  const auto greeting = parse_json(line);
  if (!greeting)
    throw std::runtime_error{"the fake of " + vendor + " did not start"};
  for (const auto& each : greeting->at("env").items())
    variables[each.key()] = each.value().get<std::string>();
  secrets = greeting->at("secrets").get<std::vector<std::string>>();
  control_ = text_field(*greeting, "control");
}

fake_service::~fake_service() {
  input_ = {};
  ::waitpid(process_, nullptr, 0);
}

value fake_service::call(const std::string& path,
                         const std::string& body) const {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{
      curl_easy_init(), curl_easy_cleanup};
  std::string reply;
  curl_easy_setopt(easy.get(), CURLOPT_URL, (control_ + path).c_str());
  curl_easy_setopt(easy.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(easy.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(easy.get(), CURLOPT_WRITEFUNCTION, gather_reply);
  curl_easy_setopt(easy.get(), CURLOPT_WRITEDATA, &reply);
  if (!body.empty())
    curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDS, body.c_str());
  if (curl_easy_perform(easy.get()) != CURLE_OK)
    throw std::runtime_error{"the fake refused " + path};
  return parse_json(reply).value();
}

value fake_service::get(const std::string& path) const {
  return call(path, "");
}

void fake_service::post(const std::string& path, const value& body) const {
  call(path, to_json(body));
}

void fake_service::inject(const std::string& action, const std::string& kind,
                          int count, int skip) const {
  post("/faults", {{"match", "^" + action + " "},
                   {"kind", kind},
                   {"times", count},
                   {"skip", skip}});
}

std::vector<value> fake_service::calls_of(std::string_view action) const {
  std::vector<value> calls;
  for (const auto& each : get("/requests?brief"))
    if (text_field(each, "action") == action)
      calls.push_back(each);
  return calls;
}

std::vector<value> fake_service::sandboxes() const {
  std::vector<value> ours;
  for (const auto& each : get("/sandboxes"))
    if (!each.at("foreign").get<bool>())
      ours.push_back(each);
  return ours;
}

} // namespace troupe::core::test
