// The methods of `troupe::sandbox` and `troupe::process`.

#include <future>

#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"
#include "messages/values/workspace_prefix.hpp"
#include "providers/builtin.hpp"
#include "runtime/api/sandbox_operations.hpp"

namespace troupe {
namespace {

using answer_callback = std::function<void(expected<calls::any_answer>)>;

/// Each interpreter reads the code from standard input, because a command line
/// has a size limit.
constexpr std::array<std::pair<std::string_view, const char*>, 7> interpreters{{
    {"python", "exec python3 -"},
    {"python3", "exec python3 -"},
    {"sh", R"sh(eval "$(cat)")sh"},
    {"shell", R"sh(eval "$(cat)")sh"},
    {"bash", R"sh(exec bash -c 'eval "$(cat)"')sh"},
    {"javascript", "exec node -"},
    {"node", "exec node -"},
}};

/// A link among the folders of a path must not lead the deletion outside.
constexpr const char* deletion = R"sh(root=$(pwd -P)
folder=$(cd -P "./$1" 2>/dev/null && pwd -P) || exit 0
case $folder/ in "$root"/*) rm -rf "$folder/$2" ;; *) echo "it is outside the workspace" >&2; exit 1 ;; esac)sh";

error_kind kind_of(const core::error& why) {
  constexpr std::pair<int, error_kind> kinds[] = {
      {EINVAL, error_kind::invalid},
      {ENAMETOOLONG, error_kind::invalid},
      {ESPIPE, error_kind::invalid},
      {ENXIO, error_kind::invalid},
      {ENOENT, error_kind::not_found},
      {EEXIST, error_kind::already_exists},
      {EACCES, error_kind::permission_denied},
      {EPERM, error_kind::permission_denied},
      {EROFS, error_kind::permission_denied},
      {EISDIR, error_kind::is_a_folder},
      {ENOTDIR, error_kind::not_a_folder},
      {EFBIG, error_kind::too_large},
      {ENOSPC, error_kind::no_space},
      {EDQUOT, error_kind::no_space},
      {EPIPE, error_kind::input_closed},
      {ESRCH, error_kind::unknown_user},
      {ENOTSUP, error_kind::unsupported},
  };
  for (const auto& [number, kind] : kinds)
    if (number == why.number)
      return kind;
  return why.ends_the_run()                   ? error_kind::sandbox_lost
         : why.kind == core::fault::cancelled ? error_kind::cancelled
                                              : error_kind::other;
}

tl::unexpected<error> as_public(const core::error& why) {
  return tl::unexpected{
      error{why.message, why.kind == core::fault::transient, kind_of(why)}};
}

template <class T>
expected<void> as_public(const core::result<T>& done) {
  if (done)
    return {};
  return as_public(done.error());
}

std::function<void()>
begin_call(std::weak_ptr<core::private_access::sandbox_parts> owner,
           const instance_ptr& instance, calls::any call,
           answer_callback then) {
  const operation on{
      std::move(owner), instance, std::make_shared<core::call_chain>(instance),
      [then = std::move(then),
       codec = instance->runtime->codec](core::result<calls::any_answer> done) {
        if (!done)
          done.error().message = codec->shown(done.error().message);
        try {
          done ? then(std::move(*done)) : then(as_public(done.error()));
        } catch (...) { // NOLINT(bugprone-empty-catch)
          // This may be the sandbox's actor, which must not end for it.
        }
      }};
  std::visit([&](auto& chosen) { perform(on, std::move(chosen)); }, call);
  return [chain = on.chain] { chain->cancel(); };
}

/// `submit` takes the callback, and returns the canceller.
template <class Submit>
expected<calls::any_answer> wait_for(Submit submit,
                                     const std::stop_token& stop) {
  const auto answered =
      std::make_shared<std::promise<expected<calls::any_answer>>>();
  auto answer = answered->get_future();
  const std::stop_callback cancelling{stop, submit([answered](auto given) {
                                        answered->set_value(std::move(given));
                                      })};
  return answer.get();
}

template <class Call>
expected<typename Call::answer> ask(sandbox& of, Call call,
                                    const std::stop_token& stop = {}) {
  return calls::typed<Call>(wait_for(
      [&](answer_callback then) {
        return of.submit(calls::any{std::move(call)}, std::move(then));
      },
      stop));
}

template <class Call>
expected<typename Call::answer> ask(const process& of, Call call,
                                    const std::stop_token& stop = {}) {
  const auto& running = core::private_access::parts(of);
  if (!running)
    return as_public(core::fail_as(EINVAL, "there is no process").value());
  return calls::typed<Call>(wait_for(
      [&](answer_callback then) {
        return begin_call(
            {}, std::static_pointer_cast<sandbox_instance>(running->port()),
            std::move(call), std::move(then));
      },
      stop));
}

/// Makes a call that is confined to the workspace, as a model's are.
core::sandbox_reply
call_confined(const core::private_access::sandbox_parts& box,
              core::sandbox_call call) {
  return box.current().and_then([&](const instance_ptr& now) {
    core::call_chain chain{now};
    return call_and_wait(chain, std::move(call));
  });
}

expected<execution> execute(const core::private_access::sandbox_parts& box,
                            core::run_command command) {
  if (const auto now = box.current()) {
    const auto& settings = (*now)->lineage->spec.settings;
    command.time_limit_ms =
        static_cast<std::uint64_t>(settings.timeout.count());
    command.keep_out = command.keep_err = settings.payload_limit() / 2;
  }
  command.shell = "/bin/sh"; // The scripts here are written for it.
  auto reply = call_confined(box, std::move(command));
  if (!reply)
    return as_public(reply.error());
  auto& ended = std::get<core::command_outcome>(*reply);
  if (ended.how != core::ending::exited && ended.how != core::ending::signalled)
    return fail(fmt::format("{}\n{}", describe_ending(ended),
                            readable_output(ended.out, ended.err, 4096)));
  const auto joined = [](core::captured& stream) {
    if (stream.left_out > 0)
      stream.head += fmt::format("\n[{} bytes left out]\n", stream.left_out);
    return std::move(stream.head.append(stream.tail));
  };
  return execution{core::exit_status_of(ended),
                   joined(ended.out),
                   joined(ended.err),
                   ended.how == core::ending::exited ? ending::exited
                                                     : ending::signalled,
                   ended.out.left_out,
                   ended.err.left_out};
}

/// The result is true if the sandbox has been provisioned.
core::result<bool> await_earlier_calls(const instance_ptr& instance) {
  const auto passed = std::make_shared<std::promise<core::result<bool>>>();
  auto answer = passed->get_future();
  if (const auto engine = instance->runtime->engine())
    core::compat::post(
        instance->actor(),
        core::await_earlier_calls{core::callback_promise<bool>{
            [passed](auto exists) { passed->set_value(std::move(exists)); }}});
  else
    return core::fail(instance->runtime->why_closed(),
                      core::fault::sandbox_lost);
  return answer.get();
}

} // namespace

std::vector<std::string> provider_names() {
  std::vector<std::string> names;
  for (const auto& each : core::builtin_catalogue().providers)
    names.push_back(each.name);
  return names;
}

sandbox::sandbox(runtime& owner, provider settings)
    : parts_(std::make_shared<parts>(core::private_access::parts(owner),
                                     std::move(settings))) {}

std::function<void()> sandbox::submit(calls::any call, answer_callback then) {
  const auto now = parts_->current();
  if (now)
    return begin_call(parts_, *now, std::move(call), std::move(then));
  if (std::holds_alternative<calls::stop>(call))
    then({});
  else
    then(as_public(now.error()));
  return [] {};
}

std::string sandbox::id() const {
  const auto now = parts_->current();
  return now ? (*now)->name : "";
}

std::vector<std::string> sandbox::warnings() const {
  const auto now = parts_->current();
  return now ? (*now)->warnings() : std::vector<std::string>{};
}

expected<void> sandbox::start() {
  return ask(*this, calls::start{});
}

expected<void> sandbox::flush() {
  const auto exists = parts_->current().and_then(await_earlier_calls);
  if (!exists.value_or(false) ||
      parts_->current().value()->lineage->spec.settings.collect.empty())
    return as_public(exists);
  return as_public(call_confined(*parts_, core::collect_artifacts{}));
}

expected<void> sandbox::stop() {
  if (!parts_->runtime->engine())
    return {};
  return ask(*this, calls::stop{});
}

expected<execution> sandbox::exec(command what, const std::stop_token& stop) {
  return ask(*this, calls::exec{std::move(what)}, stop);
}

expected<process> sandbox::spawn(command what,
                                 std::optional<terminal_size> terminal) {
  return ask(*this, calls::spawn{std::move(what), terminal});
}

expected<std::string> sandbox::read_file(std::string path,
                                         std::optional<std::uint64_t> max_bytes,
                                         std::string user) {
  return ask(*this,
             calls::read_file{std::move(path), max_bytes, std::move(user)});
}

expected<void> sandbox::write_file(std::string path, std::string content,
                                   std::string user) {
  return ask(*this, calls::write_file{std::move(path), std::move(content),
                                      std::move(user)});
}

expected<file_info> sandbox::stat(std::string path) {
  return ask(*this, calls::stat{std::move(path)});
}

expected<std::vector<file_info>> sandbox::list(std::string path) {
  return ask(*this, calls::list{std::move(path)});
}

expected<void> sandbox::make_folder(std::string path) {
  return ask(*this, calls::make_folder{std::move(path)});
}

expected<void> sandbox::remove(std::string path) {
  return ask(*this, calls::remove{std::move(path)});
}

expected<void> sandbox::copy_in(std::filesystem::path from, std::string to,
                                const std::stop_token& stop) {
  return ask(*this, calls::copy_in{std::move(from), std::move(to)}, stop);
}

expected<void> sandbox::copy_out(std::string from, std::filesystem::path to,
                                 std::optional<std::uint64_t> max_bytes,
                                 const std::stop_token& stop) {
  return ask(*this, calls::copy_out{std::move(from), std::move(to), max_bytes},
             stop);
}

expected<sandbox> sandbox::fork() {
  return fork(1).map([](const auto& forks) { return forks.front(); });
}

expected<std::vector<sandbox>> sandbox::fork(std::size_t count) {
  return ask(*this, calls::fork{count});
}

expected<void> process::write(std::string bytes, const std::stop_token& stop) {
  return ask(*this, calls::write{*this, std::move(bytes)}, stop);
}

expected<void> process::close_input() {
  return ask(*this, calls::write{*this, "", true});
}

expected<process_output> process::read(const std::stop_token& stop) {
  return ask(*this, calls::read{*this}, stop);
}

expected<void> process::signal(int number) {
  return ask(*this, calls::signal{*this, number});
}

expected<void> process::resize(terminal_size size) {
  return ask(*this, calls::resize{*this, size});
}

expected<void>
sandbox::add_files(const std::map<std::string, std::string>& files) {
  for (const auto& file : files) {
    if (file.second.size() > core::largest_payload)
      return fail(fmt::format("{} is over the limit of {}", file.first,
                              core::in_mebibytes(core::largest_payload)));
    if (auto done = as_public(
            call_confined(*parts_, core::write_file{file.first, file.second}));
        !done)
      return done;
  }
  return {};
}

expected<void> sandbox::delete_files(const std::vector<std::string>& paths) {
  for (const auto& written : paths) {
    auto path =
        std::filesystem::path{core::without_prefix(written)}.lexically_normal();
    path = path.has_filename() ? path : path.parent_path();
    if (path.empty() || path.is_absolute() || path == "." ||
        *path.begin() == "..")
      return fail(
          fmt::format("'{}' is not a path inside the workspace", written));
    const auto done =
        execute(*parts_, {deletion, {path.parent_path(), path.filename()}});
    if (!done || done->exit_status != 0)
      return fail(
          fmt::format("cannot delete {}: {}", written,
                      done ? core::trim(done->err) : done.error().message));
  }
  return {};
}

expected<execution> sandbox::execute_code(const std::string& code,
                                          std::string_view language) {
  for (const auto& [name, script] : interpreters)
    if (name == core::lowercase(language))
      return execute(*parts_, {.script = script, .input = code});
  return fail(fmt::format(
      "'{}' is not a language; use python, sh, bash or javascript", language));
}

} // namespace troupe
