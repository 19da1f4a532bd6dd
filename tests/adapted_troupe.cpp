// The troupe command with one more provider, `adapter`, that can only
// provision, execute and shut down. It puts the adapter before the conformance
// suite.

#include <sys/wait.h>

#include "cli/commands.hpp"
#include "providers/io/host_files.hpp"
#include "providers/io/spawn.hpp"

namespace {

using namespace troupe::core;

pid_t docker(std::vector<std::string> words,
             std::initializer_list<int> streams) {
  words.insert(words.begin(), "docker");
  return spawn_process("docker", c_strings(words).data(), environ, streams);
}

int status_of(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

class exec_box final : public plain_sandbox {
  result<std::string> provision(const sandbox_spec& spec) override {
    name_ = spec.name;
    pipe_ends said;
    // It lasts until its input closes, so it ends with us however we end.
    holder_ = docker({"run", "-i", "--rm", "--name", name_, "troupe-test:1",
                      "sh", "-c", "echo; cat"},
                     {lifeline_.reading.get(), said.writing.get()});
    said.writing = {};
    if (char up = 0; ::read(said.reading.get(), &up, 1) != 1)
      return fail("the container did not start");
    return "/srv/work";
  }

  result<execution> execute(const std::string& script) override {
    const auto in = memory_file("in", "");
    const auto out = memory_file("out", "");
    const auto err = memory_file("err", "");
    const auto text_in = [](const descriptor& file) {
      ::lseek(file.get(), 0, SEEK_SET);
      return read_all(file.get(), 2'000'000).value();
    };
    execution done{status_of(docker({"exec", name_, "sh", "-c", script},
                                    {in.get(), out.get(), err.get()})),
                   text_in(out), text_in(err)};
    if (done.err.starts_with("Error"))
      return fail(done.err);
    return done;
  }

  result<void> shutdown() override {
    lifeline_.writing = {};
    status_of(holder_);
    return {};
  }

  std::string name_;
  pipe_ends lifeline_;
  pid_t holder_ = -1;
};

} // namespace

int main(int count, char** arguments) {
  return cli::main(
      {arguments + 1, arguments + count},
      {{{.name = "adapter"}, [] { return std::make_unique<exec_box>(); }}});
}
