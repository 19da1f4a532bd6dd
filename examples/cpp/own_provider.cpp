// A sandbox provider is three calls. This one keeps a folder of this machine
// for each sandbox, and isolates nothing; yours would call your own service.

#include <fstream>
#include <sstream>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <troupe/troupe.hpp>

namespace {

namespace fs = std::filesystem;

class folders final : public troupe::sandbox_provider {
public:
  troupe::expected<std::string>
  provision(const troupe::sandbox_request& request) override {
    if (request.image || request.cpu || request.memory_mb || !request.network)
      return troupe::fail(
          "a folder has no image, no caps and no network switch");
    fs::create_directory(home_of(request.name));
    return home_of(request.name) / "workspace";
  }

  troupe::expected<troupe::execution>
  execute(const troupe::execute_request& request) override {
    const auto& sandbox = request.sandbox;
    const auto out = home_of(sandbox) / fmt::format("{}.out", ::gettid());
    const auto err = home_of(sandbox) / fmt::format("{}.err", ::gettid());
    const int status = shell(R"(sh -c "$1" </dev/null >"$2" 2>"$3")",
                             {request.script, out, err}, sandbox);
    if (status < 0)
      return troupe::fail("cannot start a shell");
    return troupe::execution{status, contents_of(out), contents_of(err)};
  }

  troupe::expected<void>
  shutdown(const troupe::shutdown_request& request) override {
    const auto& sandbox = request.sandbox;
    // The sandbox's processes are those whose working directory is in its
    // folder.
    shell(R"(for p in /proc/[0-9]*; do
               case $(readlink $p/cwd 2>/dev/null)/ in "$1"/*) kill -9 ${p#/proc/} ;; esac
             done)",
          {home_of(sandbox)}, sandbox);
    fs::remove_all(home_of(sandbox));
    return {};
  }

private:
  static fs::path home_of(const std::string& sandbox) {
    return fs::temp_directory_path() / sandbox;
  }

  static std::string contents_of(const fs::path& file) {
    std::ostringstream all;
    all << std::ifstream{file}.rdbuf();
    return all.str();
  }

  /// Returns the script's exit status, or -1. The script gets none of the
  /// host's variables, and so none of its keys.
  static int shell(std::string script, std::vector<std::string> words,
                   const std::string& sandbox) {
    words.insert(words.begin(), {"sh", "-c", std::move(script), "sh"});
    std::vector<char*> arguments(words.size() + 1);
    std::transform(words.begin(), words.end(), arguments.begin(),
                   [](auto& word) { return word.data(); });
    std::string path = "PATH=/usr/bin:/bin";
    std::string temporary = "TMPDIR=" + home_of(sandbox).string();
    const std::array<char*, 3> variables{path.data(), temporary.data(),
                                         nullptr};
    pid_t child = 0;
    int status = 0;
    if (::posix_spawn(&child, "/bin/sh", nullptr, nullptr, arguments.data(),
                      variables.data()) != 0 ||
        ::waitpid(child, &status, 0) != child)
      return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
};

} // namespace

int main() {
  const troupe::flow flow{
      .steps = {troupe::call("write_file",
                             {{"path", "note"}, {"content", "{{input}}"}}),
                troupe::run("tr a-z A-Z < /workspace/note")},
      .run_on = std::make_shared<folders>()};
  const auto result = troupe::runtime{}.run(flow, "made by three calls");
  fmt::print("{}\n", result ? result.output : result.error);
  return result ? 0 : 1;
}
