// Submits calls to a sandbox, and turns their answers into Python's values.

#include <sys/eventfd.h>

#include "python/binding/binding.hpp"

namespace troupe::python {
namespace {

using answer = expected<calls::any_answer>;

nb::bytes as_bytes(const std::string& bytes) {
  return nb::bytes{bytes.data(), bytes.size()};
}

nb::object as_name(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(
      bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "surrogateescape"));
}

/// Makes the classes of `troupe.values`.
struct converter {
  nb::object operator()(std::monostate) const { return nb::none(); }
  nb::object operator()(const std::string& bytes) const {
    return as_bytes(bytes);
  }
  nb::object operator()(const process& running) const {
    return nb::cast(running);
  }

  nb::object operator()(const sandbox& fork) const {
    return nb::cast(held<sandbox>{std::in_place, fork});
  }

  nb::object operator()(const execution& done) const {
    constexpr std::array endings{"exited", "signalled", "timed_out",
                                 "out_of_memory"};
    return values.attr("Execution")(
        done.exit_status, as_bytes(done.out), as_bytes(done.err),
        endings.at(static_cast<std::size_t>(done.ending)), done.out_left_out,
        done.err_left_out);
  }

  nb::object operator()(const file_info& file) const {
    constexpr std::array kinds{"file", "folder", "other"};
    return values.attr("FileInfo")(
        as_name(file.name), kinds.at(static_cast<std::size_t>(file.is)),
        file.is_link, file.size, static_cast<int>(file.permissions),
        std::chrono::duration<double>{file.modified.time_since_epoch()}
            .count());
  }

  nb::object operator()(const process_output& next) const {
    return values.attr("Output")(as_bytes(next.out), as_bytes(next.err),
                                 next.ended ? (*this)(*next.ended)
                                            : nb::none());
  }

  template <class T>
  nb::object operator()(const std::vector<T>& all) const {
    nb::list made;
    for (const auto& each : all)
      made.append((*this)(each));
    return made;
  }

  /// A failure becomes an exception, which is returned and not raised.
  nb::object of(const answer& given) const {
    if (given)
      return std::visit(*this, *given);
    return errors.attr("of_kind")(static_cast<int>(given.error().kind),
                                  as_name(given.error().message));
  }

  /// The modules are never unloaded, so no reference is kept to be dropped.
  static const converter& get() {
    static converter made;
    if (!made.errors.is_valid())
      made = {nb::module_::import_("troupe.values").release(),
              nb::module_::import_("troupe.errors").release()};
    return made;
  }

  nb::handle values;
  nb::handle errors;
};

/// The answers that wait for an event loop, which watches `woken`. Adding one
/// takes no lock.
class answer_queue {
public:
  answer_queue() = default;
  answer_queue(const answer_queue&) = delete;
  answer_queue& operator=(const answer_queue&) = delete;
  ~answer_queue() {
    drain();
    ::close(woken);
  }

  void add(std::uint64_t number, answer given) {
    auto* added = new entry{number, std::move(given)};
    auto* before = newest_.load();
    do
      added->earlier = before;
    while (!newest_.compare_exchange_weak(before, added));
    if (before == nullptr)
      ::eventfd_write(woken, 1);
  }

  nb::list take() {
    eventfd_t count = 0;
    ::eventfd_read(woken, &count);
    nb::list taken;
    for (const auto& each : drain())
      taken.append(
          nb::make_tuple(each->number, converter::get().of(each->given)));
    taken.reverse();
    return taken;
  }

  const int woken = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

private:
  struct entry {
    std::uint64_t number = 0;
    answer given;
    entry* earlier = nullptr;
  };

  std::vector<std::unique_ptr<entry>> drain() {
    std::vector<std::unique_ptr<entry>> all;
    for (auto* next = newest_.exchange(nullptr); next != nullptr;
         next = next->earlier)
      all.emplace_back(next);
    return all;
  }

  std::atomic<entry*> newest_ = nullptr;
};

struct queue_handle {
  std::shared_ptr<answer_queue> queue = std::make_shared<answer_queue>();
};

struct canceller {
  std::function<void()> cancel;
};

nb::object call_and_wait(held<sandbox>& box, calls::any& call) {
  const auto pending = std::make_shared<awaited<answer>>();
  const auto cancel =
      box.get().submit(std::move(call), [pending](answer given) {
        pending->give(std::move(given));
      });
  const auto given = pending->take();
  if (!given) {
    cancel();
    throw nb::python_error{};
  }
  auto made = converter::get().of(*given);
  if (*given)
    return made;
  PyErr_SetObject(made.type().ptr(), made.ptr());
  throw nb::python_error{};
}

} // namespace

void bind_sandbox(nb::module_& into) {
  into.def("provider_names", provider_names);
  nb::class_<canceller>(into, "Canceller")
      .def("__call__", [](const canceller& self) { self.cancel(); });
  nb::class_<queue_handle>(into, "AnswerQueue")
      .def(nb::init())
      .def("fileno", [](const queue_handle& self) { return self.queue->woken; })
      .def("take", [](const queue_handle& self) { return self.queue->take(); });
  nb::class_<held<sandbox>>(into, "Sandbox")
      .def("__init__",
           [](held<sandbox>* self, held<runtime>& owner, std::string name,
              const std::string& keys) {
             new (self) held<sandbox>{std::in_place, owner.get(),
                                      as_provider(std::move(name), keys)};
           })
      .def_prop_ro("id",
                   [](const held<sandbox>& self) { return self.get().id(); })
      .def_prop_ro(
          "warnings",
          [](const held<sandbox>& self) { return self.get().warnings(); })
      .def("call", call_and_wait)
      .def("submit", [](held<sandbox>& self, calls::any& call,
                        const queue_handle& to, std::uint64_t number) {
        return canceller{self.get().submit(
            std::move(call), [queue = to.queue, number](answer given) {
              queue->add(number, std::move(given));
            })};
      });
}

} // namespace troupe::python
