// The actor of the `loop` step.

#include <fmt/format.h>

#include "actors/base/host_paths.hpp"
#include "actors/steps/fan_out_actor.hpp"
#include "actors/steps/item_file.hpp"
#include "actors/steps/sequence_state.hpp"
#include "flows/lookup.hpp"
#include "flows/loop_items.hpp"
#include "flows/waste.hpp"

namespace troupe::core {
namespace {

using source = steps::loop::source;

/// The checkpoint that holds the items read from files, since the files may
/// have changed by the time of a resume.
constexpr std::string_view items_read = "items";

/// Runs a body for each item, either in parallel or in turn. In turn, each item
/// sees the output and history of the one before. Variables that the body sets
/// last for that item only.
class loop_actor final : public fan_out_actor {
public:
  using fan_out_actor::fan_out_actor;

private:
  const steps::loop& loop() const { return kind<steps::loop>(); }

  void begin() override {
    base_ = context();
    if (auto before = checkpoints().lookup(items_read);
        before && before->is_array())
      return run_over(std::move(before));
    switch (loop().from) {
    case source::list:
      return run_over(share(render_all(*loop().list, context(), warnings())));
    case source::over:
    case source::lines:
      return read_variable(loop().named.written());
    case source::file:
    case source::csv:
    case source::jsonl:
      return read_file(loop().named.render(context(), warnings()));
    case source::glob:
      call_sandbox(find_files{loop().named.render(context(), warnings())});
    }
  }

  void read_variable(const std::string& name) {
    auto held = look_up(name, context());
    if (!held)
      return fail_step({.message = fmt::format(
                            "it loops over '{}', which is not defined", name)});
    auto& previous = base_.previous;
    if (held == previous.text)
      held = previous.data;
    const auto root = look_up(root_of(name), context());
    previous.withheld = previous.withheld || (root && (root == previous.text ||
                                                       root == previous.data ||
                                                       root == previous.list));
    find_items(name, [held](const item_source& from, const warner& warn) {
      return items_from(from, held, warn);
    });
  }

  void read_file(const std::string& name) {
    files_read_.push_back(plan().options.launch_directory / name);
    find_items(name, [name, launch = plan().options.launch_directory](
                         const item_source& from, const warner& warn) {
      return host_path(from.named, name, launch)
          .and_then([&](const auto& file) {
            return read_item_file(from, file, warn);
          });
    });
  }

  /// Reads the items on another thread, since a source may hold millions.
  void find_items(
      std::string name,
      std::function<result<shared_value>(const item_source&, const warner&)>
          read) {
    offload([this, from = item_source{loop()}, name = std::move(name),
             read = std::move(read)](
                const std::stop_token&) -> std::function<void()> {
      std::vector<std::string> cautions;
      const auto items = read(from, [&](std::string caution) {
        cautions.push_back(std::move(caution));
      });
      return [this, name, items, cautions] {
        for (const auto& caution : cautions)
          warnings()(fmt::format("{}: {}", name, caution));
        if (items)
          return run_over(*items);
        fail_step({.message = fmt::format("cannot loop over {}: {}", name,
                                          items.error().message)});
      };
    });
  }

  void on_call(request_id, sandbox_reply reply) override {
    if (!reply)
      return fail_step(reply.error());
    run_over(share(value(std::get<listing>(*reply).names)));
  }

  void run_over(shared_value items) {
    items_ = std::move(items);
    if (loop().from >= source::file && !checkpoints().lookup(items_read))
      checkpoints().record(items_read, items_);
    if (items_->empty() && loop().from >= source::file)
      warnings()(
          fmt::format("{} gives the loop no items", loop().named.written()));
    take_first_items();
    if (loop().is_parallel)
      warn_of(context_waste(*loop().body, base_, branch_count()));
    fan_out({.count = branch_count(),
             .is_sequential = !loop().is_parallel,
             .separator = "\n",
             .list_variable = "loop_outputs",
             .inputs = std::move(files_read_),
             .context_of = detached_contexts()});
  }

  /// The run's limit on items leaves alone a loop inside another, which is part
  /// of one item's work.
  void take_first_items() {
    taken_ = items_->size();
    const auto limit = plan().options.item_limit;
    if (!limit || *limit >= taken_ || context().variables.find("loop_index"))
      return;
    warnings()(fmt::format("the run has a limit on items, so this loop takes "
                           "the first {} of its {}",
                           *limit, taken_));
    taken_ = *limit;
  }

  std::size_t batch_size() const { return loop().batch.value_or(1); }

  std::size_t branch_count() const {
    return std::min((taken_ + batch_size() - 1) / batch_size(),
                    loop().max_iterations.value_or(SIZE_MAX));
  }

  void warn_of(std::optional<std::string> waste) const {
    if (waste)
      warnings()(std::move(*waste));
  }

  /// The items that the loop runs over, alone or in batches.
  struct item_list {
    shared_value at(std::size_t index) const {
      if (!batch)
        return {all, &(*all)[index]};
      const auto nth = [this](std::size_t place) {
        return all->get_ref<const value::array_t&>().begin() +
               static_cast<std::ptrdiff_t>(std::min(place, taken));
      };
      return share(
          value::array_t(nth(index * *batch), nth((index + 1) * *batch)));
    }

    step_context bound_in(step_context given, const std::string& name,
                          std::size_t index) const {
      given.variables = given.variables.with(
          {{name, at(index)}, {"loop_index", share(index)}});
      return given;
    }

    shared_value all;
    std::size_t taken = 0;
    std::optional<std::size_t> batch;
  };

  item_list items() const { return {items_, taken_, loop().batch}; }

  shared_value item_of(std::size_t index) const override {
    return items().at(index);
  }

  step_context context_of(std::size_t index) {
    return items().bound_in(carried_.apply_to(base_), loop().var_name, index);
  }

  context_source detached_contexts() const {
    auto base = base_;
    base.builtins = nullptr;
    return [list = items(), base = std::move(base), name = loop().var_name](
               std::size_t index) { return list.bound_in(base, name, index); };
  }

  void start_branch(std::size_t index) override {
    start_step_of(index, *loop().body, context_of(index),
                  fmt::format("[{}]", index));
  }

  void take_branch(std::size_t index, step_outcome& outcome) override {
    if (loop().is_parallel)
      return continue_fan_out(true);
    if (outcome.state == status::failed) {
      carried_.add({.state = status::skipped, .why = outcome.why});
      return continue_fan_out(true);
    }
    if (outcome.history && !std::exchange(has_checked_history_, true))
      warn_of(
          history_waste(context().history, *outcome.history, branch_count()));
    const auto output = outcome.output.text;
    outcome.set.clear();
    carried_.add(std::move(outcome));
    if (!loop().until_test)
      return continue_fan_out(
          !loop().until || !output ||
          !mentions(text_of(output),
                    loop().until->render(context(), warnings())));
    evaluate(*loop().until_test, context_of(index),
             fmt::format("until-{}", index), [this](const result<bool>& holds) {
               holds ? continue_fan_out(!*holds) : fail_step(holds.error());
             });
  }

  void complete(step_outcome& whole) override {
    whole.history = carried_.take(context()).history;
  }

  step_context base_;
  shared_value items_;
  std::size_t taken_ = 0; ///< How many of the items the loop runs over.
  std::vector<std::filesystem::path> files_read_;
  sequence_state carried_;
  bool has_checked_history_ = false;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::loop&) {
  return spawn_as<loop_actor>(system, std::move(setup));
}

} // namespace troupe::core
