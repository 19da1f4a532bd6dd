// Makes the values of `troupe::calls` from Python's.

#include <cmath>

#include "python/binding/binding.hpp"

namespace troupe::python {
namespace {

std::string bytes_in(const nb::bytes& given) {
  return {given.c_str(), given.size()};
}

/// Takes a path or a word as `os.fsencode` would, so any name can be spelt.
std::string name_in(nb::handle given) {
  auto name = nb::steal(PyOS_FSPath(given.ptr()));
  if (name && nb::isinstance<nb::str>(name))
    name = nb::steal(
        PyUnicode_AsEncodedString(name.ptr(), "utf-8", "surrogateescape"));
  if (!name)
    throw nb::python_error{};
  return bytes_in(nb::borrow<nb::bytes>(name));
}

std::string content_in(nb::handle given) {
  if (nb::isinstance<nb::str>(given))
    return name_in(given);
  const auto bytes = nb::steal<nb::bytes>(PyBytes_FromObject(given.ptr()));
  if (!bytes.is_valid())
    throw nb::python_error{};
  return bytes_in(bytes);
}

std::string user_in(nb::handle given) {
  return given.is_none() ? "" : nb::str{given}.c_str();
}

command command_in(nb::handle words, nb::handle cwd, nb::handle env,
                   nb::handle user, std::optional<double> seconds) {
  command made{.cwd = cwd.is_none() ? "" : name_in(cwd), .user = user_in(user)};
  if (nb::isinstance<nb::str>(words) || nb::isinstance<nb::bytes>(words)) {
    made.script = name_in(words);
  } else {
    for (const auto word : words)
      made.words.push_back(name_in(word));
    if (made.words.empty())
      throw nb::value_error("a command needs at least one word");
  }
  if (!env.is_none())
    for (const auto entry : env.attr("items")())
      made.env[name_in(entry[0])] = name_in(entry[1]);
  if (seconds)
    made.timeout = *seconds > 1e12 ? no_timeout
                   : *seconds > 0
                       ? duration{std::llround(std::ceil(*seconds * 1000))}
                       : duration{};
  return made;
}

} // namespace

void bind_calls(nb::module_& into) {
  using calls::any;
  using size = std::optional<std::uint64_t>;
  const auto maybe = nb::arg().none();
  const nb::class_<any> call{into, "Call"};
  const nb::class_<process> running{into, "Process"};
  into.def("start", [] { return any{calls::start{}}; });
  into.def("stop", [] { return any{calls::stop{}}; });
  into.def("fork", [](std::size_t count) { return any{calls::fork{count}}; });
  into.def(
      "exec",
      [](nb::handle words, nb::handle input, nb::handle cwd, nb::handle env,
         nb::handle user, std::optional<double> seconds, size max_output) {
        auto made = command_in(words, cwd, env, user, seconds);
        made.input = input.is_none() ? "" : content_in(input);
        made.max_output = max_output;
        return any{calls::exec{std::move(made)}};
      },
      nb::arg(), maybe, maybe, maybe, maybe, maybe, maybe);
  into.def(
      "spawn",
      [](nb::handle words, nb::handle cwd, nb::handle env, nb::handle user,
         std::optional<double> seconds, nb::handle terminal) {
        calls::spawn made{command_in(words, cwd, env, user, seconds)};
        if (!terminal.is_none())
          made.terminal = {nb::cast<std::uint16_t>(terminal[0]),
                           nb::cast<std::uint16_t>(terminal[1])};
        return any{std::move(made)};
      },
      nb::arg(), maybe, maybe, maybe, maybe, maybe);
  into.def(
      "read_file",
      [](nb::handle path, size max_bytes, nb::handle user) {
        return any{calls::read_file{name_in(path), max_bytes, user_in(user)}};
      },
      nb::arg(), maybe, maybe);
  into.def(
      "write_file",
      [](nb::handle path, nb::handle content, nb::handle user) {
        return any{calls::write_file{name_in(path), content_in(content),
                                     user_in(user)}};
      },
      nb::arg(), nb::arg(), maybe);
  into.def("stat",
           [](nb::handle path) { return any{calls::stat{name_in(path)}}; });
  into.def("list",
           [](nb::handle path) { return any{calls::list{name_in(path)}}; });
  into.def("make_folder", [](nb::handle path) {
    return any{calls::make_folder{name_in(path)}};
  });
  into.def("remove",
           [](nb::handle path) { return any{calls::remove{name_in(path)}}; });
  into.def("copy_in", [](nb::handle from, nb::handle to) {
    return any{calls::copy_in{name_in(from), name_in(to)}};
  });
  into.def(
      "copy_out",
      [](nb::handle from, nb::handle to, size max_bytes) {
        return any{calls::copy_out{name_in(from), name_in(to), max_bytes}};
      },
      nb::arg(), nb::arg(), maybe);
  into.def("write", [](const process& to, nb::handle bytes, bool closes_input) {
    return any{calls::write{to, content_in(bytes), closes_input}};
  });
  into.def("read", [](const process& from) { return any{calls::read{from}}; });
  into.def("signal", [](const process& to, int number) {
    return any{calls::signal{to, number}};
  });
  into.def("resize",
           [](const process& of, std::uint16_t rows, std::uint16_t columns) {
             return any{calls::resize{of, {rows, columns}}};
           });
}

} // namespace troupe::python
